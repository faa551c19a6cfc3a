"""Atoms (the paper's Table 1): yes-or-no alarms, each a threshold on one feature. A recipe picks a set."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AliasChoices, Field

from nesydrop.cohorts.features.catalogue import FEATURES, LIVE_FEATURES, PAPER_FEATURES
from nesydrop.cohorts.measures import Feature, Measures
from nesydrop.settings.model import Thresholds


@dataclass(frozen=True)
class Atom:
    """A named threshold on one feature."""

    name: str
    label: str
    feature: str
    fires: Literal["above", "below"]
    threshold: float
    fires_if_unmeasured: bool = False

    def observe(self, measures: Measures) -> np.ndarray:
        """Whether it holds for each student on the snapshot's day."""
        values = measures.of(FEATURES[self.feature].measure)
        beyond = values > self.threshold if self.fires == "above" else values < self.threshold
        return np.where(np.isnan(values), self.fires_if_unmeasured, beyond)


def _atom(name: str, label: str, feature: str, fires: Literal["above", "below"]) -> Atom:
    return Atom(name, label, feature, fires, getattr(Thresholds(), name))


VLE_DROP = _atom("vle_drop", "Many weeks without a login", "idle_week_share", "above")
ASSESSMENT_GAP = _atom("assessment_gap", "Much of the work not handed in", "submission_rate", "below")
LOGIN_INACTIVE = replace(
    _atom("login_inactive", "Stopped logging in", "study_days_since_login", "above"), fires_if_unmeasured=True
)
FORUM_SILENT = _atom("forum_silent", "Long away from the forum", "forum_idle_days", "above")
SCORE_DECLINING = _atom("score_declining", "Falling marks", "mark_slope", "below")
LOW_SCORES = _atom("low_scores", "Low marks", "mean_mark", "below")

LIVE_ATOMS = (VLE_DROP, ASSESSMENT_GAP, LOGIN_INACTIVE, FORUM_SILENT, SCORE_DECLINING, LOW_SCORES)

# The paper leaves these three open. They are the readings that come closest to its Table 1.
PAPER_ATOMS = (
    replace(VLE_DROP, feature="idle_week_share_while_active"),
    replace(ASSESSMENT_GAP, feature="submitted_share"),
    replace(LOGIN_INACTIVE, feature="days_since_login", fires_if_unmeasured=False),
    FORUM_SILENT,
    SCORE_DECLINING,
)


@dataclass(frozen=True)
class Recipe:
    """The features and atoms that a model reads."""

    features: tuple[str, ...]
    atoms: tuple[Atom, ...]
    atoms_are_inputs: bool = False
    end_of_course: Annotated[bool, Field(validation_alias=AliasChoices("end_of_course", "hindsight"))] = False
    """Train as the paper does: on finished courses, uncut, with leavers. Otherwise on days as they ran.
    A model of release 0.1.0 stores it as `hindsight`."""

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns of the student matrix."""
        atoms = (
            Feature(atom.name, FEATURES[atom.feature].topic, "level", atom.label, atom.observe)
            for atom in self.atoms
            if self.atoms_are_inputs
        )
        return (*(FEATURES[name] for name in self.features), *atoms)

    def student_matrix(self, measures: Measures) -> np.ndarray:
        """Students by inputs, unscaled."""
        return np.stack([measures.of(feature.measure) for feature in self.inputs], axis=1, dtype=np.float32)

    def observe(self, measures: Measures) -> np.ndarray:
        """Students by atoms: which hold on the snapshot's day."""
        return np.stack([atom.observe(measures) for atom in self.atoms], axis=1)


LIVE_RECIPE = Recipe(LIVE_FEATURES, LIVE_ATOMS)
PAPER_RECIPE = Recipe(PAPER_FEATURES, PAPER_ATOMS, atoms_are_inputs=True, end_of_course=True)
