"""How far a model can be trusted: metrics, baselines, backtests, fairness and drift."""

__all__ = ["backtest", "effect", "fairness", "gate", "impact", "metrics", "model_evaluation", "monitoring"]
