"""The gate's tests, on scores of people whom neither model learned from."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from nesydrop.evaluation.fairness import widened_gaps
from nesydrop.evaluation.metrics import (
    RESAMPLES,
    Estimate,
    by_name,
    calibration_error,
    changes_by_day,
    sample_figures,
    with_outcome,
)
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model.network import NeSyDrop
from nesydrop.settings import PromotionSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

FEWEST_OF_EACH_OUTCOME = 5


class GateCheck(NamedTuple):
    """One test's result, and a sentence that says why."""

    passed: bool
    reason: str


def judged_courses(
    dataset: Dataset, cohorts: Iterable[str], share: float, settings: PromotionSettings
) -> list[Course]:
    """The newest of `cohorts`: `settings.cohorts` of them, and more until they hold out enough people."""
    newest = sorted(map(dataset.course, cohorts), key=lambda course: course.end)[::-1]
    held_out = np.cumsum([share * dataset.entry(course.name).outcomes for course in newest])
    return newest[: max(settings.cohorts, int(np.searchsorted(held_out, settings.people)) + 1)]


def score_held_out(
    model: NeSyDrop, dataset: Dataset, courses: list[Course], share: float, settings: PromotionSettings
) -> pd.DataFrame:
    """`score_finished` on the days that each course has, of the held-out people who have a result."""

    def days(course: Course) -> tuple[int, ...]:
        return settings.days_of(course.length)

    scored = (
        score_finished(model, dataset, list(alike), own)
        for own, alike in groupby(sorted(courses, key=days), days)
    )
    frames = [rows[(rows.holdout_hash < share) & rows.dropout.notna()] for rows in scored]
    return on_days_with_enough(pd.concat(frames, ignore_index=True)) if frames else pd.DataFrame()


def on_days_with_enough(rows: pd.DataFrame) -> pd.DataFrame:
    """Every day weighs alike in a mean, so one that only a few students reach is left out, unless all are."""
    dropouts = rows.groupby("day").dropout.transform("sum")
    enough = (
        np.minimum(dropouts, rows.groupby("day").dropout.transform("size") - dropouts)
        >= FEWEST_OF_EACH_OUTCOME
    )
    return rows[enough] if enough.any() else rows


def run_checks(
    rows: pd.DataFrame, champion: pd.DataFrame | None, settings: PromotionSettings
) -> list[GateCheck]:
    """`rows` are the challenger's scores, each with a known `dropout`."""
    people = rows.groupby("dropout").id_student.nunique() if len(rows) else pd.Series()
    if len(people) < 2 or people.min() < FEWEST_OF_EACH_OUTCOME:
        return [
            GateCheck(
                False,
                f"Too few held-out students to judge by: {people.get(1, 0)} failed or withdrew and "
                f"{people.get(0, 0)} passed, and it takes {FEWEST_OF_EACH_OUTCOME} of each. "
                "Raise model.holdout_share, or wait for more results.",
            )
        ]
    mean = by_name(sample_figures(with_outcome(rows))[-1])
    checks = [_floor(mean["auc"], settings), _calibration(rows, mean["calibration_error"].value, settings)]
    if champion is not None:
        checks += _no_worse(rows, champion, settings)
        gaps = [GateCheck(False, str(gap)) for gap in widened_gaps(rows, champion)]
        checks += gaps or [GateCheck(True, "No gap between groups of students is significantly wider.")]
    return checks


def _floor(auc: Estimate, settings: PromotionSettings) -> GateCheck:
    if not auc.value >= settings.min_auc:
        return GateCheck(False, f"Mean AUC {auc:.3f} is under the floor of {settings.min_auc}.")
    if not auc.value - _margin(auc, settings) > 0.5:
        return GateCheck(
            False, f"Mean AUC {auc:.3f} could be chance. Raise model.holdout_share to judge by more."
        )
    return GateCheck(True, f"Mean AUC {auc:.3f} clears the floor of {settings.min_auc}.")


def _calibration(rows: pd.DataFrame, error: float, settings: PromotionSettings) -> GateCheck:
    chance = _error_by_chance(rows, settings.confidence)
    passed = error <= settings.max_calibration_error + chance
    return GateCheck(
        passed,
        f"Calibration error {error:.3f} is {'within' if passed else 'over'} the limit of "
        f"{settings.max_calibration_error} plus {chance:.3f} for chance.",
    )


def _error_by_chance(rows: pd.DataFrame, confidence: float) -> float:
    """The error that these risks would stay under if they were exactly right: small samples never show 0."""
    person, everyone = pd.factorize(rows.id_student, sort=True)
    risk, days = rows.risk.to_numpy(), rows.groupby("day").indices.values()
    errors = []
    for luck in np.random.default_rng(0).random((RESAMPLES, len(everyone))):
        outcome = luck[person] < risk
        errors.append(np.mean([calibration_error(outcome[day], risk[day]) for day in days]))
    return float(np.quantile(errors, confidence))


def _no_worse(rows: pd.DataFrame, champion: pd.DataFrame, settings: PromotionSettings) -> list[GateCheck]:
    changes = {day: figures["auc"] for day, figures in changes_by_day(rows, champion).items()}
    checks = []
    for day, change in changes.items():
        # The days share one allowance for bad luck, or an equal model would often fail on one of them.
        tests = 1 if day == "mean" else len(changes) - 1
        if change.value + _margin(change, settings, tests) < -settings.auc_tolerance:
            where = "Mean AUC" if day == "mean" else f"AUC on day {day}"
            checks.append(GateCheck(False, f"{where} is worse than the champion's: {change:+.3f}."))
    return checks or [
        GateCheck(
            True, f"AUC is no worse than the champion's on any day: {changes['mean']:+.3f} in the mean."
        )
    ]


def _margin(estimate: Estimate, settings: PromotionSettings, tests: int = 1) -> float:
    """One-sided."""
    return estimate.margin(2 * (1 - settings.confidence) / tests)
