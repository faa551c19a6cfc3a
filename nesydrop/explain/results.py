"""What explaining gives."""

from dataclasses import dataclass

import numpy as np

from nesydrop.explain.plan import Effort, Plan
from nesydrop.explain.rule_chain import RuleChain


@dataclass(frozen=True, slots=True)
class LimeBar:
    name: str
    label: str
    weight: float
    """What it adds to the risk (0.12 is 12 points), against being like a typical on-track classmate in it."""
    value: str
    """The student's own figure, in words."""
    typical: str
    """The same figure for the median on-track classmate."""


@dataclass(frozen=True, slots=True)
class AtomShap:
    """`base` and the `values` add up to `output`, the logit of the atom's forecast."""

    name: str
    label: str
    base: float
    output: float
    values: np.ndarray
    """One for each dimension of the embedding."""

    def top(self, count: int = 5) -> list[tuple[int, float]]:
        """Dimensions and their values, the largest in size first."""
        order = np.argsort(-np.abs(self.values), kind="stable")[:count]
        return list(zip(order.tolist(), self.values[order].tolist(), strict=True))


@dataclass(frozen=True, slots=True)
class Explanation:
    """One student's. It holds no protected attribute."""

    id_student: str
    row: int
    """In the arrays of `Scores`."""
    reason: str
    chain: RuleChain
    lime: tuple[LimeBar, ...]
    """The largest in size first."""
    shap: tuple[AtomShap, ...]
    plan: Plan


@dataclass(frozen=True)
class Explanations:
    """One cohort's, on one day."""

    students: dict[int, Explanation]
    """Everyone at risk, by row of `Scores`."""
    population_shap: np.ndarray
    """Atoms by embedding dimensions: the mean size of the SHAP values of everyone enrolled."""
    effort_limit: Effort
