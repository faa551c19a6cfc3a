"""Drift: a running cohort's inputs and scores, against the same point of its module's past presentations.

Thousands of students make any difference significant, and tens make any difference large. Drift is both.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.stats import ks_2samp

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.cohorts.measures import Feature
from nesydrop.evaluation.metrics import Estimate
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.settings import MonitorSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import closed_on

FIRST_DAY = 7
EXAM_DAYS, EXAM_SHARE = 28, 1 / 8
"""The end of a course that is given over to exams: the shorter of the two."""
FEWEST_STUDENTS = 10
ERRORS = 3
"""Standard errors that a change must exceed."""
KS_CRITICAL = 1.95
"""Of the Kolmogorov distribution, at the 0.1% level."""
FEATURES_SHOWN = 5


@dataclass(frozen=True)
class DriftMetric:
    """A cohort-wide figure that the monitor follows."""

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
METRICS = (
    DriftMetric("clicks", "Clicks on an active day", ".1f", lambda limits: limits.click_factor,
                "clicks", per="active_days", counts_clicks=True),
    DriftMetric("recent_clicks", "Clicks on an active day, in the last 14 days", ".1f",
                lambda limits: limits.recent_click_factor, "clicks_14", per="active_days_14",
                counts_clicks=True, follows_deadlines=True),
    DriftMetric("active_days", "Days active so far", ".1f", lambda limits: limits.active_days_factor,
                "active_days", counts_clicks=True),
    DriftMetric("work", "Share of the work due that is handed in", ".0%", lambda limits: limits.work_change,
                "submission_rate"),
    DriftMetric("marks", "Average mark", ".1f", lambda limits: limits.mark_change, "mean_mark"),
    DriftMetric("risk", "Average risk", ".0%", lambda limits: limits.risk_change, None),
)
# fmt: on


@dataclass(frozen=True)
class Reading:
    """A figure tonight, beside the range that would be unremarkable."""

    name: str
    label: str
    form: str
    value: float
    usual: float | None
    low: float
    high: float
    suggests_feed_fault: bool = False

    @property
    def drifted(self) -> bool:
        return not self.low <= self.value <= self.high

    def __str__(self) -> str:
        usual = (
            f"a limit of {self.high:{self.form}}"
            if self.usual is None
            else f"{self.usual:{self.form}} as usual"
        )
        return f"{self.label}: {self.value:{self.form}}, against {usual}"


@dataclass(frozen=True)
class CohortDrift:
    """What the monitor found in one running cohort."""

    cohort: str
    day: int
    compared_with: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    most_moved: tuple[tuple[str, float], ...] = ()
    """Features' labels, with their distance from the nearest past presentation."""
    feed_fault: str | None = None
    unchecked: str | None = None
    """Why there are no readings, when it is not a fault."""
    widespread: dict[str, str] = field(default_factory=dict)
    """The definition of each atom that holds for nearly everyone, by name."""


def past_presentations(dataset: Dataset, course: Course, day: int, most: int) -> dict[Course, int]:
    """The module's latest earlier cohorts with sound data, each with its day after as many open days."""
    earlier = (c for c in dataset.courses if c.module == course.module and c.start < course.start)
    so_far = np.count_nonzero(_open_days(course) <= day)
    days = {c: _open_days(c)[so_far - 1 : so_far].tolist() for c in sorted(earlier, key=lambda c: c.start)}
    usable = [(c, same[0]) for c, same in days.items() if same and dataset.reaches(c.name, same[0])]
    return dict(usable[-most:])


def _open_days(course: Course) -> np.ndarray:
    days = np.arange(course.length + 1)
    return days[~closed_on(course, days)]


def check_drift(
    model: NeSyDrop, dataset: Dataset, course: Course, day: int, settings: MonitorSettings
) -> CohortDrift:
    """One model scores both now and the past, so a change of champion is not drift."""
    if fault := dataset.feed_fault(course.name, day):
        return CohortDrift(course.name, day, feed_fault=fault)
    if day < FIRST_DAY:
        return CohortDrift(course.name, day, unchecked=f"Checks begin on day {FIRST_DAY}.")
    now = score_cohort(model, dataset.cohort(course.name), day)
    earlier = past_presentations(dataset, course, day, settings.past_presentations)
    past = [score_cohort(model, dataset.cohort(c.name), same) for c, same in earlier.items()]
    past = [scores for scores in past if scores.measures.size >= FEWEST_STUDENTS]
    if not earlier:
        found = CohortDrift(
            course.name, day, unchecked="No past presentation of this module reaches this day."
        )
    elif now.measures.size < FEWEST_STUDENTS or not past:
        found = CohortDrift(
            course.name, day, unchecked=f"Comparing needs cohorts of {FEWEST_STUDENTS} students."
        )
    else:
        found = compare_scores(now, past, settings)
    return replace(
        found, widespread={a.name: a.definition for a in model.preset.recipe.widespread(now.measures)}
    )


def compare_scores(now: Scores, past: list[Scores], settings: MonitorSettings) -> CohortDrift:
    readings = [reading for metric in METRICS if (reading := _read(metric, now, past, settings))]
    distances = {
        feature.label: _distance(*(scores.measures.of(feature.measure) for scores in (now, *past)))
        for feature in now.model.preset.recipe.inputs
        if _can_drift(feature)
    }
    chance = KS_CRITICAL * (1 / now.measures.size + 1 / min(scores.measures.size for scores in past)) ** 0.5
    inputs, risks = float(np.median(list(distances.values()))), _distance(*(s.risk for s in (now, *past)))
    for name, label, value, limit in (
        ("inputs", "Distance of the median feature from the past", inputs, settings.input_distance),
        ("risks", "Distance of the risks from the past", risks, settings.risk_distance),
    ):
        readings.append(Reading(name, label, ".2f", value, None, 0, max(limit, chance)))
    return CohortDrift(
        cohort=now.snapshot.course.name,
        day=now.snapshot.day,
        compared_with=tuple(scores.snapshot.course.presentation for scores in past),
        readings=tuple(readings),
        most_moved=tuple(sorted(distances.items(), key=lambda moved: -moved[1])[:FEATURES_SHOWN]),
    )


def _read(metric: DriftMetric, now: Scores, past: list[Scores], settings: MonitorSettings) -> Reading | None:
    length = now.snapshot.course.length
    if metric.follows_deadlines and now.snapshot.day > length - min(EXAM_DAYS, EXAM_SHARE * length):
        return None
    tonight = metric.read(now)
    before = [estimate for estimate in map(metric.read, past) if not np.isnan(estimate.value)]
    if np.isnan(tonight.value) or not before:
        return None
    usual = Estimate(*np.median([(estimate.value, estimate.error) for estimate in before], axis=0).tolist())
    limit, chance = metric.limit(settings), ERRORS * float(np.hypot(tonight.error, usual.error))
    below, above = (
        (usual.value * (1 - 1 / limit), usual.value * (limit - 1)) if metric.counts_clicks else (limit, limit)
    )
    low = max(usual.value - max(below, chance), 0)
    high = np.inf if metric.follows_deadlines else usual.value + max(above, chance)
    return Reading(
        metric.name, metric.label, metric.form, tonight.value, usual.value, low, high, metric.counts_clicks
    )


def _can_drift(feature: Feature) -> bool:
    """Ranks are spread alike in every cohort, and `course` features describe its calendar."""
    return feature.unit != "percentile" and feature.topic != "course"


def _distance(now: np.ndarray, *past: np.ndarray) -> float:
    """From the nearest of `past`. A missing value counts as the lowest, so a column that empties is far."""
    tonight, *before = (np.nan_to_num(values, nan=-np.inf) for values in (now, *past))
    return min(float(ks_2samp(tonight, values, method="asymp").statistic) for values in before)
