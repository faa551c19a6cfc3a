"""How risk has moved in recent weeks.

Earlier days are scored again with tonight's model, so a new champion does not show as a change in students.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.snapshot import cut
from nesydrop.cohorts.timeline import build_timeline
from nesydrop.model.scoring import AT_RISK, Scores, score_snapshot
from nesydrop.reports.cohort_summary import TrendPoint
from nesydrop.tables.cohort_tables import CohortTables

DAYS_BACK = (42, 28, 14, 7)


@dataclass(frozen=True)
class RiskTrend:
    points: list[TrendPoint]
    """Of everyone enrolled on each day. Tonight is the last."""
    risks: np.ndarray
    """Tonight's students by points, NaN before they registered."""


def risk_trend(scores: Scores, tables: CohortTables | None) -> RiskTrend:
    """Without `tables`, tonight is the only point."""
    tonight, by_day = scores.snapshot.day, {}
    if tables is not None:
        timeline = build_timeline(tables, scores.model.cohort_settings)
        for day in (tonight - back for back in DAYS_BACK if back <= tonight):
            if len((snapshot := cut(timeline, day)).students):
                by_day[day] = _risks(score_snapshot(scores.model, snapshot))
    by_day[tonight] = _risks(scores)
    return RiskTrend(
        [
            TrendPoint(day=day, enrolled=len(risk), at_risk=(risk >= AT_RISK).sum())
            for day, risk in by_day.items()
        ],
        np.column_stack([risk.reindex(by_day[tonight].index) for risk in by_day.values()]),
    )


def _risks(scores: Scores) -> pd.Series:
    return pd.Series(scores.risk, scores.snapshot.students.id_student)
