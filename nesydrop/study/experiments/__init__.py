"""One module for each group of the paper's experiments. `catalogue` lists them."""
