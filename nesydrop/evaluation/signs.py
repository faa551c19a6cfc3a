"""A cohort's vital signs: a few plain averages that hold steady from one presentation to the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.evaluation.intervals import Estimate
from nesydrop.model.scoring import Scores
from nesydrop.settings.monitor import MonitorSettings


@dataclass(frozen=True)
class Sign:
    name: str
    label: str
    form: str
    """The format of its value."""
    limit: Callable[[MonitorSettings], float]
    feature: str | None
    """None stands for the risk."""
    per: str | None = None
    """A feature to divide by, in place of the number of students."""
    counts_clicks: bool = False
    """Its limit is a factor, and a change is more likely a fault in the feed than something to learn."""
    follows_deadlines: bool = False
    """It jumps when a quiz is moved, and is erratic around exams. So only a fall counts, before then."""

    def read(self, scores: Scores) -> Estimate:
        """NaN if fewer than two students have anything to measure."""
        top = _values(scores, self.feature) if self.feature else scores.risk
        bottom = _values(scores, self.per) if self.per else np.ones(len(top))
        known = ~np.isnan(top) & (bottom > 0)
        if known.sum() < 2:
            return Estimate(np.nan, np.nan)
        top, bottom = top[known], bottom[known]
        value = top.sum() / bottom.sum()
        return Estimate(
            float(value), float((top - value * bottom).std(ddof=1) * len(top) ** 0.5 / bottom.sum())
        )


def _values(scores: Scores, feature: str) -> np.ndarray:
    return scores.measures.of(FEATURES[feature].measure)


# fmt: off
SIGNS = (
    Sign("clicks", "Clicks on an active day", ".1f", lambda limits: limits.click_factor,
         "clicks", per="active_days", counts_clicks=True),
    Sign("recent_clicks", "Clicks on an active day, in the last 14 days", ".1f",
         lambda limits: limits.recent_click_factor, "clicks_14", per="active_days_14", counts_clicks=True,
         follows_deadlines=True),
    Sign("active_days", "Days active so far", ".1f", lambda limits: limits.active_days_factor,
         "active_days", counts_clicks=True),
    Sign("work", "Share of the work due that is handed in", ".0%", lambda limits: limits.work_change,
         "submission_rate"),
    Sign("marks", "Average mark", ".1f", lambda limits: limits.mark_change, "mean_mark"),
    Sign("risk", "Average risk", ".0%", lambda limits: limits.risk_change, None),
)
# fmt: on
