"""How long before a withdrawal staff would have heard of the student."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.rowwise import ratio
from nesydrop.evaluation.intervals import Estimate, resample
from nesydrop.evaluation.metrics import within_capacity
from nesydrop.tables.schema import COHORT


@dataclass(frozen=True)
class WarningTime:
    withdrawals: int
    """Enrolments that were scored at least once and then withdrawn, on a known day."""
    warned: Estimate
    """The share of them who were within staff capacity on a scored day."""
    median_days: Estimate
    """From the first such day to leaving, among the warned."""


def warning_time(rows: pd.DataFrame, capacity: float) -> WarningTime | None:
    """Every model gets the same number of contacts, so none gains by flagging everyone."""
    notice = (rows.date_unregistration - rows.day).where(within_capacity(rows, capacity))
    left = (rows.final_result == "Withdrawn") & rows.date_unregistration.notna()
    if not left.any():
        return None
    leavers = rows.assign(notice=notice)[left].groupby([*COHORT, "id_student"]).notice.max().sort_values()
    days = leavers.to_numpy()

    def statistic(weights: np.ndarray) -> np.ndarray:
        warned = np.cumsum(weights * ~np.isnan(days)[:, None], axis=0)
        median = np.where(warned[-1] > 0, days[np.argmax(warned >= warned[-1] / 2, axis=0)], np.nan)
        return np.stack([ratio(warned[-1], weights.sum(axis=0)), median])

    return WarningTime(len(days), *map(Estimate.of, resample(leavers.reset_index().id_student, statistic)))
