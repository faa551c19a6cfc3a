"""One module for each group of the paper's experiments. `catalogue` lists them."""

__all__ = ["catalogue", "explanations"]
