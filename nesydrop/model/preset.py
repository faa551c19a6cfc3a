"""The two presets. They are settings of one model, and a saved model carries its own."""

from dataclasses import dataclass
from typing import Literal

from nesydrop.cohorts.atoms import LIVE_ATOMS, LIVE_RECIPE, PAPER_RECIPE, Recipe
from nesydrop.cohorts.graph import RELATIONS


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


PAPER_RULES = (
    Rule("gap_and_inactive", ("assessment_gap", "login_inactive")),
    Rule("inactive_and_silent", ("login_inactive", "forum_silent")),
    Rule("gap_and_declining", ("assessment_gap", "score_declining")),
    Rule("drop_and_gap", ("vle_drop", "assessment_gap")),
    Rule("drop_and_declining", ("vle_drop", "score_declining")),
    Rule("silent_and_declining", ("forum_silent", "score_declining")),
    Rule("disengaged", ("vle_drop", "login_inactive", "forum_silent")),
    Rule("collapse", ("vle_drop", "assessment_gap", "login_inactive", "forum_silent")),
)
"""R1 to R8 of the paper's Table 4."""

PAPER = Preset(
    name="paper",
    recipe=PAPER_RECIPE,
    rules=PAPER_RULES,
    relations=RELATIONS,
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
    rules=(*PAPER_RULES, *(Rule(atom.name, (atom.name,)) for atom in LIVE_ATOMS)),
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
)

PRESETS = {preset.name: preset for preset in (LIVE, PAPER)}
