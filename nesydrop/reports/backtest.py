"""The backtest's page."""

from math import isnan
from pathlib import Path
from typing import Any

from nesydrop.evaluation.backtest.monotonicity import NOTICEABLE, SHARE_LIMIT
from nesydrop.evaluation.backtest.outreach import ORDERS
from nesydrop.evaluation.backtest.run import MODELS, Findings
from nesydrop.reports.models import write_page_and_figures

COLOURS = ("#1f5fae", "#d55e00", "#009e73", "#cc79a7", "#7a8594", "#e69f00", "#56b4e9", "#1c2430")
"""Told apart with the common kinds of colour blindness."""
FEWEST_IN_BIN = 30


def write_backtest_report(page: Path, findings: Findings) -> Path:
    """Also writes the same figures beside it, as JSON."""
    return write_page_and_figures(
        page,
        "backtest.html",
        findings,
        findings=findings,
        model_labels=MODELS,
        order_labels=ORDERS,
        series=_series(findings),
        rise=NOTICEABLE,
        rise_limit=SHARE_LIMIT,
    )


def _series(findings: Findings) -> dict[str, list[dict[str, Any]]]:
    """A line for each model in each chart."""
    by_day, calibration = [], []
    for colour, (name, performance) in zip(COLOURS, findings.models.items(), strict=False):
        style, bins = {"colour": colour, "name": MODELS[name]}, performance.reliability
        aucs = [(int(day), of["auc"].value) for day, of in performance.accuracy.items() if day != "mean"]
        rates = zip(bins["risk"], bins["rate"], bins["rows"], strict=True)
        by_day.append(style | {"points": [(day, auc) for day, auc in aucs if not isnan(auc)]})
        calibration.append(style | {"points": [(x, y) for x, y, rows in rates if rows >= FEWEST_IN_BIN]})
    return {"auc": by_day, "calibration": calibration}
