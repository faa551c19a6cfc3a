"""The scores that were published, set against the outcomes that have since arrived."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nesydrop.cohorts.labels import dropout
from nesydrop.evaluation.fairness import ATTRIBUTES, FEWEST_CASES, audit
from nesydrop.evaluation.gate import on_days_with_enough
from nesydrop.evaluation.metrics import KEY, Estimate, accuracy_by_day, by_name, sample_figures, with_outcome
from nesydrop.evaluation.model_evaluation import Evaluation, Flags, score_finished
from nesydrop.evaluation.monitoring.drift import past_presentations
from nesydrop.model.network import NeSyDrop
from nesydrop.settings import MonitorSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


@dataclass(frozen=True)
class PublishedAccuracy:
    """How well one cohort's published risks foretold its outcomes, or those of a term's small cohorts."""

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


def beside_outcomes(scores: pd.DataFrame, students: pd.DataFrame) -> pd.DataFrame:
    """Rows of a cohort's scores.csv, of those with a result, with `dropout` and the audit's attributes."""
    outcomes = students[["id_student", *ATTRIBUTES]].assign(dropout=dropout(students))
    return scores[[*KEY, "risk", "at_risk"]].merge(outcomes.dropna(subset="dropout"))


def check_published(
    model: NeSyDrop, dataset: Dataset, published: Mapping[Course, pd.DataFrame], settings: MonitorSettings
) -> tuple[PublishedAccuracy, ...]:
    """Each cohort alone if it is large enough, and the rest of each term together."""
    checks, small = [], defaultdict(list)
    for course, rows in published.items():
        if _enough(rows):
            expected = _expected_auc(model, dataset, course, sorted(set(rows.day.tolist())), settings)
            checks.append(_accuracy(course.name, rows, expected, settings))
        else:
            small[course.presentation].append((course, rows))
    for presentation, members in small.items():
        name = f"The smaller cohorts of {presentation}" if len(members) > 1 else members[0][0].name
        checks.append(_accuracy(name, pd.concat(rows for _, rows in members), None, settings))
    return tuple(checks)


def summarise_published(published: Mapping[Course, pd.DataFrame]) -> Evaluation | None:
    """Who was flagged and who was missed, over all the cohorts. None with too few outcomes to say."""
    if not published or not _enough(rows := pd.concat(published.values())):
        return None
    rows = with_outcome(rows)
    return Evaluation(rows.id_student.nunique(), {}, {}, Flags.of(rows), (), (), audit(rows))


def _enough(rows: pd.DataFrame) -> bool:
    people = rows.groupby("dropout").id_student.nunique()
    return len(people) == 2 and people.min() >= FEWEST_CASES


def _accuracy(
    name: str, rows: pd.DataFrame, expected: float | None, settings: MonitorSettings
) -> PublishedAccuracy:
    """A limit must be beyond the interval to count."""
    rows = on_days_with_enough(rows)
    days, people = tuple(sorted(set(rows.day.tolist()))), rows.id_student.nunique()
    if not _enough(rows):
        return PublishedAccuracy(name, days, people, None, None, {})
    figures = by_name(sample_figures(with_outcome(rows))[-1])
    auc, error = figures["auc"], figures["calibration_error"]
    least = max(settings.least_auc, (expected or 0) - settings.auc_loss)
    shortfalls = {}
    if auc.high < least:
        shortfalls["auc"] = f"Published scores had an AUC of {auc:.3f}, under the limit of {least:.3f}"
    if error.low > settings.calibration_error:
        shortfalls["calibration"] = (
            f"Published scores had a calibration error of {error:.3f}, "
            f"over the limit of {settings.calibration_error}"
        )
    return PublishedAccuracy(name, days, people, figures, expected, shortfalls)


def _expected_auc(
    model: NeSyDrop, dataset: Dataset, course: Course, days: list[int], settings: MonitorSettings
) -> float | None:
    earlier = past_presentations(dataset, course, days[-1], settings.past_presentations)
    rows = score_finished(model, dataset, list(earlier), days)
    if rows.empty or rows.dropout.isna().all():
        return None
    expected = float(accuracy_by_day(rows).auc_within_cohort["mean"])
    return None if np.isnan(expected) else expected
