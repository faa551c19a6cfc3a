"""The backtest: training on earlier presentations, and testing on later ones."""
