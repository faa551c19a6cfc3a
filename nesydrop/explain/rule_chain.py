"""Level 1 of the paper's section 3.6: the arithmetic that gave a student's risk."""

from dataclasses import dataclass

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
