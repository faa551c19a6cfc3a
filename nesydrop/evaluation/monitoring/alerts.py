"""The monitor's alerts: the accuracy of published scores, what the checks add up to, and what is news."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from nesydrop.cohorts.labels import dropout
from nesydrop.evaluation.fairness import FEWEST_CASES
from nesydrop.evaluation.metrics import KEY, Estimate, accuracy_by_day, by_name, sample_figures, with_outcome
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.evaluation.monitoring.drift import CohortDrift, past_presentations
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


def dates_to_check(course: Course, published: list[date], days: Sequence[int]) -> list[date]:
    """The nights nearest to the gate's `days`, so that the figures can be set side by side."""
    return sorted({min(published, key=lambda when: abs(course.day_of(when) - day)) for day in days})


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
    rows = score_finished(model, dataset, earlier, days)
    if rows.empty or rows.dropout.isna().all():
        return None
    expected = float(accuracy_by_day(rows).auc_within_cohort["mean"])
    return None if np.isnan(expected) else expected


Kind = Literal["feed", "drift", "accuracy"]


@dataclass(frozen=True)
class Concern:
    key: str
    """The cohort and the check, the same from week to week."""
    kind: Kind
    text: str
    alerted: date
    """The night of its latest alert."""


@dataclass(frozen=True)
class Review:
    """One run of the monitor. It names no student."""

    as_of: date
    model_version: int
    data_version: str
    drift: tuple[CohortDrift, ...]
    accuracy: tuple[PublishedAccuracy, ...]
    concerns: tuple[Concern, ...]
    retrain: bool
    advice: str

    @property
    def alerts(self) -> tuple[str, ...]:
        return tuple(concern.text for concern in self.concerns if concern.alerted == self.as_of)


def gather_concerns(
    drift: Sequence[CohortDrift],
    accuracy: Sequence[PublishedAccuracy],
    as_of: date,
    alerted: Mapping[str, date],
    remind_days: int,
) -> tuple[Concern, ...]:
    """`alerted` holds the previous run's concerns. Lasting drift is a reminder, and accuracy is told once."""
    concerns = []
    for cohort, check, kind, text in _found(drift, accuracy):
        last = alerted.get(key := f"{cohort}/{check}", as_of)
        if kind != "accuracy" and (as_of - last).days >= remind_days:
            last = as_of
        concerns.append(Concern(key, kind, f"{cohort}. {text}.", last))
    return tuple(concerns)


def learnable(concerns: Sequence[Concern]) -> bool:
    """Whether any could be the model's fault. Drift beside a suspect feed is put down to the feed."""
    suspect = {concern.key.rpartition("/")[0] for concern in concerns if concern.kind == "feed"}
    return any(concern.key.rpartition("/")[0] not in suspect for concern in concerns)


def _found(
    drift: Sequence[CohortDrift], accuracy: Sequence[PublishedAccuracy]
) -> Iterator[tuple[str, str, Kind, str]]:
    for running in drift:
        if running.feed_fault:
            yield running.cohort, "feed", "feed", f"It cannot be scored: {running.feed_fault}"
        for reading in running.readings:
            if reading.drifted:
                yield (
                    running.cohort,
                    reading.name,
                    "feed" if reading.suggests_feed_fault else "drift",
                    str(reading),
                )
    for finished in accuracy:
        for check, text in finished.shortfalls.items():
            yield finished.cohort, check, "accuracy", text
