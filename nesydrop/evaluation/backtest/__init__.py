"""The backtest: training on earlier presentations, and testing on later ones."""

__all__ = ["monotonicity", "outreach", "run", "split"]
