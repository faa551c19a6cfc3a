"""An explanation's parts. The rule chain is the arithmetic behind a risk (the paper's section 3.6)."""

from dataclasses import dataclass

import numpy as np

from nesydrop.explain.situation import Piece, Situation
from nesydrop.model.scoring import Scores


@dataclass(frozen=True, slots=True)
class AtomState:
    name: str
    label: str
    observed: bool
    """Whether it holds tonight."""
    forecast: float
    """The probability that it holds at the end of the course."""


@dataclass(frozen=True, slots=True)
class RuleStep:
    name: str
    label: str
    body: tuple[str, ...]
    strength: float
    """The product of its atoms' forecasts."""
    weight: float
    contribution: float
    """Strength times weight."""


@dataclass(frozen=True, slots=True)
class RuleChain:
    """risk = sigmoid(logit), and logit = bias + the rules' contributions."""

    atoms: tuple[AtomState, ...]
    rules: tuple[RuleStep, ...]
    """The largest contribution first."""
    bias: float
    logit: float
    risk: float


def rule_chains(scores: Scores, rows: list[int]) -> list[RuleChain]:
    atoms, rules = scores.model.preset.recipe.atoms, scores.model.preset.rules
    label_of = {atom.name: atom.label.lower() for atom in atoms}
    labels = [" and ".join(label_of[name] for name in rule.body).capitalize() for rule in rules]
    risk, weights = scores.risk, scores.weights.tolist()

    def chain(row: int) -> RuleChain:
        states = zip(atoms, scores.observed[row].tolist(), scores.forecast[row].tolist(), strict=True)
        parts = zip(rules, labels, scores.strengths[row].tolist(), weights, strict=True)
        steps = [
            RuleStep(rule.name, label, rule.body, strength, weight, strength * weight)
            for rule, label, strength, weight in parts
        ]
        return RuleChain(
            atoms=tuple(AtomState(atom.name, atom.label, now, later) for atom, now, later in states),
            rules=tuple(sorted(steps, key=lambda step: -step.contribution)),
            bias=scores.bias,
            logit=scores.bias + sum(step.contribution for step in steps),
            risk=float(risk[row]),
        )

    return [chain(row) for row in rows]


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
class Plan:
    """What a student could do in the coming days. Both risks are for the last of them."""

    days: int
    """Fewer than usual as the course ends, and 0 on its last day."""
    steps: tuple[str, ...]
    """What to do, in words, the smallest first. Never empty."""
    hand_in: tuple[Piece, ...]
    days_online: int
    """0 where it asks for no more than the student does already."""
    outlook: str
    """How past students fared, and the two risks in words."""
    risk_after_plan: float
    risk_carrying_on: float

    @property
    def text(self) -> str:
        """The `plan` column of interventions.csv."""
        return " ".join([*(f"{step}." for step in self.steps), self.outlook])


@dataclass(frozen=True, slots=True)
class Explanation:
    """One student's. It holds no protected attribute."""

    id_student: str
    row: int
    """In the arrays of `Scores`."""
    situation: Situation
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
    """By row of `Scores`."""
    population_shap: np.ndarray
    """Atoms by embedding dimensions: the mean size of the SHAP values of those students."""
