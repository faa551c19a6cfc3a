"""The report's figures. Each is drawn from one experiment's result, and nothing else."""
