"""Uncertainty by resampling people, because one person's rows on several days and modules move together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import computed_field
from scipy.special import ndtri

from nesydrop.cohorts.rowwise import ratio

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
