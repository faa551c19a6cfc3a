"""The classmates whom a student is compared with."""

import numpy as np

from nesydrop.model.scoring import Scores

FALLBACK_SHARE = 0.25


def on_track(scores: Scores) -> np.ndarray:
    """Rows of the students who are not at risk or, where everyone is, of the quarter at the least risk."""
    rows = np.flatnonzero(~scores.at_risk)
    if len(rows):
        return rows
    return np.argsort(scores.risk, kind="stable")[: int(np.ceil(FALLBACK_SHARE * len(scores.risk)))]


def typical(values: np.ndarray) -> float:
    """The middle value, or NaN where most students have nothing to measure."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[(len(known) - 1) // 2]) if 2 * len(known) > len(values) else np.nan
