"""The effect of tutors' help on passing: the trial's estimate, and outcomes as they would be without help."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from nesydrop.cache import content_hash
from nesydrop.cohorts.labels import dropout, finished_courses, holdout_hash
from nesydrop.interventions.cases import Ledger, cohort_names
from nesydrop.interventions.terms import Outcome
from nesydrop.tables.dataset import Dataset

ENROLMENT = ["cohort", "id_student"]
FEWEST_IN_ARM = 30
"""With fewer results in either arm, no effect is estimated."""
TRUSTED_ARM = 500
"""From this many in each arm, training relies on the trial rather than on which cases staff answered."""
WORTHWHILE, POWER = 0.05, 0.8
"""The trial is large enough when it has that chance of showing such an effect."""
LANDMARK_DAYS = 7


@dataclass(frozen=True)
class Effect:
    """A change in the share who pass, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Arm:
    drawn: int
    with_result: int
    passed: float | None
    helped: float | None
    """The share whom a tutor tried to reach that term."""


@dataclass(frozen=True)
class Trial:
    offered: Arm
    passed_over: Arm
    effect: Effect | None
    """Of being offered a place, whether or not a contact followed: the intention-to-treat effect."""
    needed_in_each_arm: int
    more_needed: int
    """Students still to be drawn, in both arms together."""


def analyse_trial(ledger: Ledger, dataset: Dataset, as_of: date) -> Trial | None:
    """Pooled over cohorts and terms. None if nobody has been drawn."""
    draws = _draws(ledger, dataset, as_of)
    if draws.empty:
        return None
    known = draws.dropna(subset="passed")

    def arm(is_offered: bool) -> Arm:
        rows, drawn = known[known.is_offered == is_offered], int((draws.is_offered == is_offered).sum())
        if len(rows) < FEWEST_IN_ARM:
            return Arm(drawn, len(rows), None, None)
        return Arm(drawn, len(rows), float(rows.passed.mean()), float(rows.helped.mean()))

    arms = arm(True), arm(False)
    effect = _estimate(known, "is_offered", "is_offered")
    rate = known.passed.mean() if effect else 0.5
    needed = math.ceil(2 * rate * (1 - rate) * ((ndtri(0.975) + ndtri(POWER)) / WORTHWHILE) ** 2)
    return Trial(*arms, effect, needed, sum(max(needed - arm.drawn, 0) for arm in arms))


@dataclass(frozen=True)
class Adjustment:
    """How outcomes were adjusted for help."""

    effect: Effect
    """Of a tutor's trying to reach a student."""
    basis: Literal["trial", "answered cases"]
    would_have_failed: Mapping[str, frozenset[str]]
    """By cohort, students who passed and are counted as failing."""


def adjust_for_help(ledger: Ledger, dataset: Dataset, as_of: date) -> Adjustment | None:
    """Impute outcomes without help, if help clearly works. Otherwise they stand as they are.

    Had nobody stepped in, the effect's share of the helped would have failed and not passed. So that many of
    those who passed are counted as failing: a fixed draw, weighted by the chance that help decided it.
    """
    raised = _with_results(_tutors_cases(ledger, as_of), dataset, as_of).dropna(subset="passed")
    if raised.empty:
        return None
    raised = raised.assign(helped=raised.groupby(ENROLMENT).helped.transform("any")).drop_duplicates(
        ENROLMENT
    )
    raised["risk"] = raised.risk.fillna(raised.risk.mean()).fillna(0.5)  # 0.1.0 kept none.
    draws = _draws(ledger, dataset, as_of).dropna(subset="passed")
    by_trial = min(draws.is_offered.sum(), (~draws.is_offered).sum()) >= TRUSTED_ARM
    effect = _estimate(draws, "helped", "is_offered") if by_trial else _by_answered_cases(raised)
    passers = raised[raised.helped & (raised.passed == 1)]
    if not effect or effect.low <= 0 or passers.empty:
        return None
    weights = 1 / (1 - passers.risk + effect.value)
    order = holdout_hash(passers.cohort + passers.id_student) / weights.to_numpy()
    chosen = passers.iloc[np.argsort(order)[: round(effect.value * raised.helped.sum())]]
    by_cohort = {str(cohort): frozenset(ids) for cohort, ids in chosen.groupby("cohort").id_student}
    return Adjustment(effect, "trial" if by_trial else "answered cases", by_cohort)


class WithoutHelp(Dataset):
    """A data version whose results are those of an `Adjustment`."""

    def __init__(self, dataset: Dataset, adjustment: Adjustment) -> None:
        super().__init__(dataset.root)
        self._dataset, self._failing = dataset, adjustment.would_have_failed

    def students(self, name: str) -> pd.DataFrame:
        students = self._dataset.students(name)
        fails = students.id_student.isin(self._failing.get(name, ()))
        return students.assign(final_result=students.final_result.astype("str").mask(fails, "Fail"))

    def fingerprint(self, name: str) -> str:
        own = self._dataset.fingerprint(name)
        return content_hash(own, sorted(self._failing[name])) if name in self._failing else own


def _by_answered_cases(raised: pd.DataFrame) -> Effect | None:
    """It assumes that, given the cohort and the risk, which cases staff get to is unrelated to the result.

    Only students who were still enrolled a week after the raise count, as nobody contacts a leaver.
    """
    landmark = pd.to_datetime(raised.raised_on) + pd.Timedelta(days=LANDMARK_DAYS)
    in_time = pd.to_datetime(raised.answered_on, errors="coerce") <= landmark
    rows = raised.assign(in_time=in_time)[~(raised.left_on <= landmark)]
    return _estimate(rows, "helped", "in_time", strata=rows.cohort)


def _estimate(
    rows: pd.DataFrame, treatment: str, instrument: str, strata: pd.Series | None = None
) -> Effect | None:
    """Two-stage least squares of `passed` on `treatment`, adjusted for risk, with errors clustered by person.

    Where the treatment is its own instrument, that is the risk-adjusted difference between two groups.
    """
    if min(rows[instrument].sum(), (~rows[instrument]).sum()) < FEWEST_IN_ARM:
        return None
    values = pd.DataFrame(rows[["passed", treatment, instrument, "risk"]].to_numpy(float), rows.index)
    groups = values.groupby(np.zeros(len(rows)) if strata is None else strata)
    centred = (values - groups.transform("mean")).to_numpy()
    risk = centred[:, 3:]
    passed, treated, assigned = (centred[:, :3] - risk @ np.linalg.lstsq(risk, centred[:, :3])[0]).T
    freedom, strength = len(rows) - groups.ngroups - 2, assigned @ treated
    if freedom <= 0 or strength < 1:
        return None
    value = assigned @ passed / strength
    by_person = np.bincount(pd.factorize(rows.id_student)[0], assigned * (passed - value * treated))
    margin = ndtri(0.975) * math.sqrt(by_person @ by_person * len(rows) / freedom) / strength
    return Effect(float(value), float(value - margin), float(value + margin))


def _tutors_cases(ledger: Ledger, as_of: date) -> pd.DataFrame:
    cases = ledger.cases(as_of.isoformat()).query("raised_on != ''").sort_values("raised_on", kind="stable")
    is_helped = (cases.answered_on != "") & ~cases.outcome.isin([Outcome.DISMISSED, Outcome.OPTED_OUT])
    return cases.assign(cohort=cohort_names(cases), helped=is_helped)


def _draws(ledger: Ledger, dataset: Dataset, as_of: date) -> pd.DataFrame:
    draws = ledger.draws[ledger.draws.as_of <= as_of.isoformat()].reset_index(drop=True)
    helped = _tutors_cases(ledger, as_of).query("helped")[["id_student", "raised_on"]]
    pairs = draws.reset_index().merge(helped, on="id_student")
    in_term = pairs["index"][(pairs.as_of <= pairs.raised_on) & (pairs.raised_on <= pairs.until)]
    return _with_results(
        draws.assign(cohort=cohort_names(draws), helped=draws.index.isin(in_term)), dataset, as_of
    )


def _with_results(rows: pd.DataFrame, dataset: Dataset, as_of: date) -> pd.DataFrame:
    """With `passed` and `left_on`, blank until the cohort's results are in, since withdrawals come first."""
    if rows.empty:
        return rows.assign(passed=np.nan, left_on=pd.NaT)
    return rows.merge(pd.concat(_results(dataset, as_of, set(rows.cohort))), "left", ENROLMENT)


def _results(dataset: Dataset, as_of: date, cohorts: set[str]) -> Iterable[pd.DataFrame]:
    types = {"cohort": "str", "id_student": "str", "passed": "float64", "left_on": "datetime64[s]"}
    yield pd.DataFrame(columns=list(types)).astype(types)
    for course in finished_courses(dataset, as_of):
        if course.name in cohorts:
            students = dataset.students(course.name)
            left_on = pd.Timestamp(course.start) + pd.to_timedelta(students.date_unregistration, unit="D")
            yield students[["id_student"]].assign(
                cohort=course.name, passed=1 - dropout(students), left_on=left_on
            )
