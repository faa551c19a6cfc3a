"""How far a model can be trusted: metrics, baselines, backtests, fairness and drift."""
