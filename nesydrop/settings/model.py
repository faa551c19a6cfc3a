"""The model, its rules and its training."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, StringConstraints, field_validator, model_validator

from nesydrop.settings.section import Section

RuleName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]

PAPER_RULES = {
    "gap_and_inactive": ("assessment_gap", "login_inactive"),
    "inactive_and_silent": ("login_inactive", "forum_silent"),
    "gap_and_declining": ("assessment_gap", "score_declining"),
    "drop_and_gap": ("vle_drop", "assessment_gap"),
    "drop_and_declining": ("vle_drop", "score_declining"),
    "silent_and_declining": ("forum_silent", "score_declining"),
    "disengaged": ("vle_drop", "login_inactive", "forum_silent"),
    "collapse": ("vle_drop", "assessment_gap", "login_inactive", "forum_silent"),
}
"""R1 to R8 of the paper's Table 4."""


class Thresholds(Section):
    """Each atom's threshold, under the atom's name."""

    vle_drop: float = Field(default=0.3, ge=0, lt=1)
    """Holds above this share of weeks without a login."""
    assessment_gap: float = Field(default=0.6, gt=0, le=1)
    """Holds below this share of the work due handed in."""
    login_inactive: float = Field(default=30.0, ge=0, le=365)
    """Holds above this many days without a login."""
    forum_silent: float = Field(default=90.0, ge=0, le=365)
    """Holds above this many days away from the forum."""
    score_declining: float = Field(default=-3.0, gt=-100, le=0)
    """Holds below this change in marks from one assignment to the next."""
    low_scores: float = Field(default=55.0, gt=0, le=100)
    """Holds below this average mark, out of 100."""


ATOMS = tuple(Thresholds.model_fields)
LIVE_RULES = PAPER_RULES | {atom: (atom,) for atom in ATOMS}


class ModelSettings(Section):
    """The model, its rules and its training. Any change here trains a new model."""

    preset: Literal["live", "paper"] = "live"
    """`live` forecasts from any day of a running course; `paper` is the published method."""
    seed: int = Field(default=42, ge=0, lt=2**32)
    """Seeds the weights and the order of training."""
    steps: PositiveInt = 1500
    """Most optimiser steps of the `live` preset. Little data takes fewer."""
    holdout_share: float = Field(default=0.1, gt=0, lt=1)
    """Share of people, chosen by a hash of their id, whose outcomes only the gate sees."""
    at_risk: float = Field(default=0.5, gt=0, lt=1)
    """The risk from which a student counts as at risk."""
    thresholds: Thresholds = Thresholds()
    """When each atom of the `live` preset holds."""
    rules: dict[RuleName, tuple[str, ...]] = Field(default=LIVE_RULES, min_length=1)
    """The rules of the `live` preset: a name, and the atoms that must all hold. Training sets the weights."""

    @field_validator("rules")
    @classmethod
    def _rules_join_atoms(cls, rules: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        names: dict[frozenset[str], str] = {}
        for name, body in rules.items():
            if unknown := [atom for atom in body if atom not in ATOMS]:
                raise ValueError(f"{name} names {unknown[0]!r}, but the atoms are {', '.join(ATOMS)}")
            if not body or len(set(body)) < len(body):
                raise ValueError(f"{name} must list one atom or more, each once")
            if (first := names.setdefault(frozenset(body), name)) != name:
                raise ValueError(f"{name} has the same atoms as {first}")
        return rules

    @model_validator(mode="after")
    def _paper_stays_as_published(self) -> Self:
        if self.preset == "paper" and (self.rules, self.thresholds) != (LIVE_RULES, Thresholds()):
            raise ValueError("`paper` keeps its published rules and thresholds. Use `live` to set your own")
        return self
