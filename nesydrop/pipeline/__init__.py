"""One function for each step. Commands, DAG tasks and DVC stages all call these."""
