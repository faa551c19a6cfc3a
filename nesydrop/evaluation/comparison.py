"""Several models' risks of the same students, side by side."""

from dataclasses import dataclass

import pandas as pd

from nesydrop.evaluation.intervals import Estimate
from nesydrop.evaluation.metrics import by_day, by_name, reliability, sample_figures, with_outcome
from nesydrop.evaluation.warning_time import WarningTime, warning_time

MODELS = {
    "model": "NeSy-Drop",
    "unseen": "NeSy-Drop, without the module",
    "trees": "Boosted trees",
    "logistic": "Logistic regression",
    "paper": "The paper preset",
    "inactivity": "Days without a login",
}


@dataclass(frozen=True)
class Performance:
    """One model's figures. Dictionaries of estimates are by `metrics.FIGURES`."""

    accuracy: dict[str, dict[str, Estimate]]
    """By day, and then `mean`."""
    lead: dict[str, Estimate]
    """The first model's means less this one's, paired."""
    warning: WarningTime | None
    reliability: dict[str, list[float]]


def compare_models(rows: pd.DataFrame, models: list[str], capacity: float) -> dict[str, Performance]:
    """`rows` holds a column of risks for each of `models`."""
    rows = with_outcome(rows)
    scored = {name: rows.assign(risk=rows[name]) for name in models}
    samples = {name: sample_figures(scored[name], capacity) for name in models}
    return {
        name: Performance(
            accuracy=by_day(rows, samples[name]),
            lead=by_name(samples[models[0]][-1] - samples[name][-1]),
            warning=warning_time(scored[name], capacity),
            reliability=reliability(rows.dropout, rows[name]).to_dict("list"),
        )
        for name in models
    }
