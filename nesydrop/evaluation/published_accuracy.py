"""How right the scores that staff really saw turned out to be."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nesydrop.cohorts.outcomes import dropout
from nesydrop.evaluation.drift import past_presentations
from nesydrop.evaluation.fairness import FEWEST_CASES
from nesydrop.evaluation.hindsight import DAYS, score_in_hindsight
from nesydrop.evaluation.intervals import Estimate
from nesydrop.evaluation.metrics import KEY, accuracy_by_day, by_name, sample_figures, with_outcome
from nesydrop.model.network import NeSyDrop
from nesydrop.settings.monitor import MonitorSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


@dataclass(frozen=True)
class PublishedAccuracy:
    cohort: str
    days: tuple[int, ...]
    people: int
    figures: dict[str, Estimate] | None
    """Means over `days`, by `metrics.FIGURES`. None is too few cases."""
    expected_auc: float | None
    """The serving model's on the same days of the module's past presentations."""
    shortfalls: dict[str, str]


def dates_to_check(course: Course, published: list[date]) -> list[date]:
    """The nights nearest to the backtest's days, so that the figures can be set side by side."""
    return sorted({min(published, key=lambda when: abs(course.day_of(when) - day)) for day in DAYS})


def check_published(
    model: NeSyDrop, dataset: Dataset, course: Course, scores: pd.DataFrame, settings: MonitorSettings
) -> PublishedAccuracy:
    """`scores` are rows of the finished cohort's scores.csv. A limit must be beyond the interval to count."""
    students = dataset.students(course.name)
    rows = scores[[*KEY, "risk"]].merge(students[["id_student"]].assign(dropout=dropout(students)))
    days, people = tuple(sorted(set(scores.day.tolist()))), rows.groupby("dropout").id_student.nunique()
    if len(people) < 2 or people.min() < FEWEST_CASES:
        return PublishedAccuracy(course.name, days, int(people.sum()), None, None, {})
    figures = by_name(sample_figures(with_outcome(rows))[-1])
    auc, error = figures["auc"], figures["calibration_error"]
    expected = _expected_auc(model, dataset, course, days, settings)
    least = max(settings.least_auc, (expected or 0) - settings.auc_loss)
    shortfalls = {}
    if auc.high < least:
        shortfalls["auc"] = f"Published scores had an AUC of {auc:.3f}, under the limit of {least:.3f}"
    if error.low > settings.calibration_error:
        shortfalls["calibration"] = (
            f"Published scores had a calibration error of {error:.3f}, "
            f"over the limit of {settings.calibration_error}"
        )
    return PublishedAccuracy(course.name, days, int(people.sum()), figures, expected, shortfalls)


def _expected_auc(
    model: NeSyDrop, dataset: Dataset, course: Course, days: tuple[int, ...], settings: MonitorSettings
) -> float | None:
    earlier = past_presentations(dataset, course, days[-1], settings.past_presentations)
    rows = score_in_hindsight(model, dataset, earlier, days)
    if rows.empty or rows.dropout.isna().all():
        return None
    expected = float(accuracy_by_day(rows).auc_within_cohort["mean"])
    return None if np.isnan(expected) else expected
