"""Metrics of how well risks foretold outcomes, with intervals from resampling people.

`rows` has a row for each student, cohort and day, with the columns of `KEY`, `risk` and `dropout`.
A row whose outcome is blank is left out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import computed_field
from scipy.sparse import csr_array
from scipy.special import ndtri

from nesydrop.cohorts.rowwise import ratio
from nesydrop.errors import NesyDropError
from nesydrop.tables.schema import COHORT

KEY = [*COHORT, "id_student", "day"]
BINS = 10
CAPACITY = 0.1
"""The share of a cohort that staff can contact."""

FIGURES = {
    "auc": "AUC",
    "auc_within_cohort": "AUC within cohort",
    "precision": "Precision at capacity",
    "calibration_error": "Calibration error",
    "calibration_error_within_cohort": "Calibration error within cohort",
    "brier": "Brier score",
}
RESAMPLES = 200
BLOCK_CELLS = 4_000_000

Statistic = Callable[[np.ndarray], np.ndarray]
"""From weights [rows, samples] to values [..., samples]."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its standard error. `low` and `high` bound its 95% interval."""

    value: float
    error: float

    @classmethod
    def of(cls, samples: np.ndarray) -> "Estimate":
        """From one statistic's values as `resample` gives them."""
        defined = samples[1:][~np.isnan(samples[1:])]
        return cls(float(samples[0]), float(defined.std(ddof=1)) if len(defined) > 1 else np.nan)

    def margin(self, alpha: float = 0.05) -> float:
        return float(ndtri(1 - alpha / 2)) * self.error

    @computed_field  # type: ignore[prop-decorator]
    @property
    def low(self) -> float:
        return self.value - self.margin()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def high(self) -> float:
        return self.value + self.margin()

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def resample(people: pd.Series, statistic: Statistic, resamples: int = RESAMPLES) -> np.ndarray:
    """[..., 1 + resamples]: the statistic of the rows as they are, then of each Poisson bootstrap sample.

    The same people always get the same weights, so two models' samples are paired.
    """
    person, everyone = pd.factorize(people, sort=True)
    random = np.random.default_rng(0)
    values = [statistic(np.ones((len(person), 1)))]
    block = max(BLOCK_CELLS // max(len(person), 1), 1)
    for start in range(0, resamples, block):
        counts = random.poisson(1, (min(block, resamples - start), len(everyone)))
        values.append(statistic(np.ascontiguousarray(counts.T, dtype=float)[person]))
    return np.concatenate(values, axis=-1)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def auc(outcome: ArrayLike, risk: ArrayLike) -> float:
    """NaN unless both outcomes occur."""
    return _unweighted(auc_statistic(np.asarray(outcome, float), np.asarray(risk, float)), outcome)


def calibration_error(outcome: ArrayLike, risk: ArrayLike) -> float:
    """The mean distance between risk and outcome rate, over ten bins of equal width."""
    return _unweighted(calibration_statistic(np.asarray(outcome, float), np.asarray(risk, float)), outcome)


def auc_statistic(outcome: np.ndarray, risk: np.ndarray) -> Statistic:
    """Sorts once, so that each sample costs one cumulative sum. A tie counts as half."""
    positives, negatives = np.flatnonzero(outcome == 1), np.flatnonzero(outcome == 0)
    negatives = negatives[np.argsort(risk[negatives])]
    below, through = (np.searchsorted(risk[negatives], risk[positives], side) for side in ("left", "right"))

    def statistic(weights: np.ndarray) -> np.ndarray:
        running = np.zeros((len(negatives) + 1, weights.shape[1]))
        np.cumsum(weights[negatives], axis=0, out=running[1:])
        positive = weights[positives]
        beaten = np.einsum("rs,rs->s", positive, running[below] + running[through]) / 2
        return ratio(beaten, positive.sum(axis=0) * running[-1])

    return statistic


def calibration_statistic(outcome: np.ndarray, risk: np.ndarray) -> Statistic:
    excess = csr_array((risk - outcome, (risk_bins(risk), np.arange(len(risk)))), shape=(BINS, len(risk)))
    return lambda weights: ratio(np.abs(excess @ weights).sum(axis=0), weights.sum(axis=0))


def risk_bins(risk: np.ndarray) -> np.ndarray:
    return np.minimum(risk * BINS, BINS - 1).astype(int)


def within_capacity(rows: pd.DataFrame, capacity: float = CAPACITY) -> np.ndarray:
    """Whether each row is among the riskiest `capacity` of its cohort that day."""
    risks = rows.groupby([*COHORT, "day"]).risk
    places = np.maximum(np.floor(risks.transform("size") * capacity + 1e-9), 1)
    return (risks.rank(method="first", ascending=False) <= places).to_numpy()


def with_outcome(rows: pd.DataFrame) -> pd.DataFrame:
    known = rows[rows.dropout.notna()] if len(rows) else rows
    if known.empty:
        raise NesyDropError("No scored student has a known outcome yet, so there is nothing to measure.")
    return known.astype({"dropout": float}).sort_values(KEY, ignore_index=True)


def paired(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows with an outcome that both hold, in the same order."""
    shared = with_outcome(first)[[*KEY, "dropout"]].merge(second[KEY])
    return with_outcome(first.merge(shared)), with_outcome(second.merge(shared))


def sample_figures(rows: pd.DataFrame, capacity: float = CAPACITY, resamples: int = RESAMPLES) -> np.ndarray:
    """[each day in order and then their mean, `FIGURES`, 1 + resamples], of rows that have an outcome."""
    days = [(day.index, _day_statistic(day, capacity)) for _, day in rows.groupby("day")]

    def statistic(weights: np.ndarray) -> np.ndarray:
        each = np.stack([of_day(weights[index]) for index, of_day in days])
        return np.concatenate([each, mean_of_defined(each)[None]])

    return resample(rows.id_student, statistic, resamples)


def accuracy_by_day(rows: pd.DataFrame, capacity: float = CAPACITY) -> pd.DataFrame:
    """`students` and `FIGURES`, with a row for each day and a last one named `mean`."""
    rows = with_outcome(rows)
    students = rows.groupby("day").size()
    cells = sample_figures(rows, capacity, resamples=0)[..., 0]
    table = pd.DataFrame(cells, index=[*students.index.tolist(), "mean"], columns=list(FIGURES))
    table.insert(0, "students", [*students, round(students.mean())])
    return table


def changes_by_day(challenger: pd.DataFrame, champion: pd.DataFrame) -> dict[str, dict[str, Estimate]]:
    """The challenger's figures less the champion's, on the rows that both scored."""
    ours, theirs = paired(challenger, champion)
    return by_day(ours, sample_figures(ours) - sample_figures(theirs))


def reliability(outcome: ArrayLike, risk: ArrayLike) -> pd.DataFrame:
    """For each bin that holds anyone: its mean `risk`, its outcome `rate` and its `rows`."""
    bins = pd.DataFrame({"risk": np.asarray(risk), "rate": np.asarray(outcome, float)})
    grouped = bins.groupby(risk_bins(bins.risk.to_numpy()))
    return grouped.mean().assign(rows=grouped.size())


def by_name(samples: np.ndarray) -> dict[str, Estimate]:
    """One day of `sample_figures`, or a difference of two."""
    return dict(zip(FIGURES, map(Estimate.of, samples), strict=True))


def by_day(rows: pd.DataFrame, samples: np.ndarray) -> dict[str, dict[str, Estimate]]:
    """All the `sample_figures` of `rows`: by day and then `mean`, and by `FIGURES`."""
    days = [*map(str, sorted(rows.day.unique())), "mean"]
    return dict(zip(days, map(by_name, samples), strict=True))


def _day_statistic(rows: pd.DataFrame, capacity: float) -> Statistic:
    outcome, risk = rows.dropout.to_numpy(), rows.risk.to_numpy()
    contacted = within_capacity(rows, capacity).astype(float)
    cohorts = list(rows.groupby(COHORT).indices.values())
    pooled_auc, pooled_error = auc_statistic(outcome, risk), calibration_statistic(outcome, risk)
    aucs = [auc_statistic(outcome[members], risk[members]) for members in cohorts]
    errors = [calibration_statistic(outcome[members], risk[members]) for members in cohorts]

    def statistic(weights: np.ndarray) -> np.ndarray:
        parts = [weights[members] for members in cohorts]

        def within(each: list[Statistic]) -> np.ndarray:
            return mean_of_defined(np.stack([of(part) for of, part in zip(each, parts, strict=True)]))

        precision = ratio((contacted * outcome) @ weights, contacted @ weights)
        brier = ratio((risk - outcome) ** 2 @ weights, weights.sum(axis=0))
        return np.stack(
            [pooled_auc(weights), within(aucs), precision, pooled_error(weights), within(errors), brier]
        )

    return statistic


def _unweighted(statistic: Statistic, outcome: ArrayLike) -> float:
    return float(statistic(np.ones((np.size(outcome), 1)))[0])
