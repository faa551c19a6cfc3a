"""The gate's tests, on scores of people whom neither model learned from."""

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
from nesydrop.settings.promotion import PromotionSettings

FEWEST_OF_EACH_OUTCOME = 5


class GateCheck(NamedTuple):
    passed: bool
    reason: str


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
                "Raise model.holdout_share, or check that the courses reach promotion.days.",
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
