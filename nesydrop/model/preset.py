"""The two presets. They are settings of one model, and a saved model carries its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from nesydrop.cohorts.atoms import LIVE_RECIPE, PAPER_RECIPE, Recipe
from nesydrop.settings import LIVE_RULES, PAPER_RULES, ModelSettings


@dataclass(frozen=True)
class Rule:
    """A conjunction of atoms."""

    name: str
    body: tuple[str, ...]


@dataclass(frozen=True)
class Phase:
    """One stage of the paper's curriculum (section 3.5.2), with the weights of equation 6."""

    name: str
    epochs: int
    trains: tuple[Literal["encoder", "atoms", "rules"], ...]
    learning_rate: float
    dropout_weight: float
    atom_weight: float
    sparsity_weight: float


@dataclass(frozen=True)
class Preset:
    """All that defines a model but its weights: inputs, atoms, rules, architecture and training."""

    name: str
    recipe: Recipe
    rules: tuple[Rule, ...]
    relations: tuple[str, ...]
    """The edges that the encoder listens to. With none, each student is judged alone."""
    width: int
    layers: int
    heads: int
    dropout: float
    atom_width: int
    scaling: Literal["range", "standard"]
    bounded_weights: bool
    """Rule weights are a sigmoid, as in equation 5, rather than a softplus."""
    knows_modules: bool
    curriculum: tuple[Phase, ...]
    """Epochs over whole graphs. Without one, training takes steps over samples of students."""
    input_noise: float = 0
    """Standard deviation of the noise added to scaled student features in training."""
    rules_follow_day: bool = False
    """Whether the rules' weights and bias change as the course goes on."""
    at_risk: float = 0.5
    """The risk from which a student counts as at risk."""
    short_range: bool = False
    """Whether it also makes the short-range forecasts, which play no part in the risk."""


def _rules(bodies: Mapping[str, tuple[str, ...]]) -> tuple[Rule, ...]:
    return tuple(Rule(name, body) for name, body in bodies.items())


PAPER = Preset(
    name="paper",
    recipe=PAPER_RECIPE,
    rules=_rules(PAPER_RULES),
    relations=("accessed", "submitted", "missed", "co_accessed"),
    width=128,
    layers=3,
    heads=4,
    dropout=0.2,
    atom_width=64,
    scaling="range",
    bounded_weights=True,
    knows_modules=False,
    curriculum=(
        Phase("atom warm-up", 10, ("atoms",), 1e-3, 0, 1, 0),
        Phase("joint training", 30, ("encoder", "atoms", "rules"), 1e-3, 1, 0.3, 0.05),
        Phase("rule fine-tuning", 10, ("rules",), 5e-4, 1, 0.3, 0.1),
    ),
)
"""The paper's Table 5."""

LIVE = Preset(
    name="live",
    recipe=LIVE_RECIPE,
    rules=_rules(LIVE_RULES),
    relations=("accessed", "submitted", "missed"),
    width=64,
    layers=1,
    heads=4,
    dropout=0.1,
    atom_width=32,
    scaling="standard",
    bounded_weights=False,
    knows_modules=True,
    curriculum=(),
    input_noise=0.25,
    rules_follow_day=True,
    short_range=True,
)


def configured_preset(settings: ModelSettings) -> Preset:
    """The preset that `settings` names, with the analyst's rules and thresholds."""
    if settings.preset == PAPER.name:
        return replace(PAPER, at_risk=settings.at_risk)
    thresholds = dict(settings.thresholds)
    atoms = tuple(replace(atom, threshold=thresholds[atom.name]) for atom in LIVE.recipe.atoms)
    recipe = replace(LIVE.recipe, atoms=atoms)
    return replace(LIVE, recipe=recipe, rules=_rules(settings.rules), at_risk=settings.at_risk)
