"""Atoms (the paper's Table 1): yes-or-no alarms, each a threshold on one feature. A recipe picks a set."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AliasChoices, Field

from nesydrop.cohorts.features.catalogue import FEATURES, LIVE_FEATURES, PAPER_FEATURES
from nesydrop.cohorts.measures import Feature, Measures, Topic
from nesydrop.settings import Thresholds

NEARLY_EVERYONE, FEWEST_STUDENTS = 0.9, 10
RELATIVE_UNITS = ("percentile", "deviations", "ratio")
_DEFINITIONS = {
    "idle_week_share": "No login or work handed in during over {:.0%} of their weeks",
    "idle_week_share_while_active": "No login in over {:.0%} of the weeks between their first and last",
    "submission_rate": "Under {:.0%} of the work due is handed in",
    "submitted_share": "Under {:.0%} of all assessments are handed in",
    "study_days_since_login": "No login or work handed in for over {:g} study days, or ever",
    "days_since_login": "No login for over {:g} days",
    "forum_idle_days": "No visit to the forum for over {:g} days",
    "mark_slope": "Marks fall by over {:g} points an assignment",
    "mean_mark": "Average mark under {:g}",
}


@dataclass(frozen=True)
class Atom:
    """A named threshold on one feature."""

    name: str
    label: str
    feature: str
    fires: Literal["above", "below"]
    threshold: float

    @property
    def topic(self) -> Topic:
        return FEATURES[self.feature].topic

    @property
    def definition(self) -> str:
        """When it holds, in a tutor's words."""
        return _DEFINITIONS[self.feature].format(abs(self.threshold))

    def observe(self, measures: Measures) -> np.ndarray:
        """Whether it holds for each student on the snapshot's day. With nothing to measure, it does not."""
        values = measures.of(FEATURES[self.feature].measure)
        return values > self.threshold if self.fires == "above" else values < self.threshold


def _atom(name: str, label: str, feature: str, fires: Literal["above", "below"]) -> Atom:
    return Atom(name, label, feature, fires, getattr(Thresholds(), name))


VLE_DROP = _atom("vle_drop", "Many weeks without a login", "idle_week_share", "above")
ASSESSMENT_GAP = _atom("assessment_gap", "Much of the work not handed in", "submission_rate", "below")
LOGIN_INACTIVE = _atom("login_inactive", "Stopped logging in", "study_days_since_login", "above")
FORUM_SILENT = _atom("forum_silent", "Long away from the forum", "forum_idle_days", "above")
SCORE_DECLINING = _atom("score_declining", "Falling marks", "mark_slope", "below")
LOW_SCORES = _atom("low_scores", "Low marks", "mean_mark", "below")

LIVE_ATOMS = (VLE_DROP, ASSESSMENT_GAP, LOGIN_INACTIVE, FORUM_SILENT, SCORE_DECLINING, LOW_SCORES)

# The paper leaves these three open. They are the readings that come closest to its Table 1.
PAPER_ATOMS = (
    replace(VLE_DROP, feature="idle_week_share_while_active"),
    replace(ASSESSMENT_GAP, feature="submitted_share"),
    replace(LOGIN_INACTIVE, feature="days_since_login"),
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
            Feature(atom.name, atom.topic, "level", atom.label, atom.observe)
            for atom in self.atoms
            if self.atoms_are_inputs
        )
        return (*(FEATURES[name] for name in self.features), *atoms)

    def student_matrix(self, measures: Measures) -> np.ndarray:
        """Students by inputs, unscaled. Of a widespread atom's topic, only the comparisons are kept."""
        inputs, suspect = self.inputs, {atom.topic for atom in self.widespread(measures)}
        matrix = np.stack([feature.credited(measures) for feature in inputs], axis=1, dtype=np.float32)
        matrix[:, [feature.topic in suspect and feature.unit not in RELATIVE_UNITS for feature in inputs]] = (
            np.nan
        )
        return matrix

    def holding(self, measures: Measures) -> np.ndarray:
        """Students by atoms: which hold on the snapshot's day."""
        return np.stack([atom.observe(measures) for atom in self.atoms], axis=1)

    def observe(self, measures: Measures) -> np.ndarray:
        """`holding`, without the atoms that say nothing of a student in this cohort."""
        return self.holding(measures) & self.applicable(measures)

    def widespread(self, measures: Measures) -> tuple[Atom, ...]:
        """Atoms that hold for nearly the whole cohort, which is more likely a problem in the data."""
        cohort = measures.cohort
        if self.end_of_course or cohort.size < FEWEST_STUDENTS:
            return ()
        return tuple(atom for atom in self.atoms if atom.observe(cohort).mean() >= NEARLY_EVERYONE)

    def applicable(self, measures: Measures) -> np.ndarray:
        """For each atom, whether the cohort has the data to measure it and it is not widespread."""
        widespread, deadlines = self.widespread(measures), measures.cohort.coursework.has_deadlines
        return np.array(
            [
                measures.can_measure(atom.topic)
                and (deadlines or atom.feature != "submission_rate")
                and atom not in widespread
                for atom in self.atoms
            ]
        )


LIVE_RECIPE = Recipe(LIVE_FEATURES, LIVE_ATOMS)
PAPER_RECIPE = Recipe(PAPER_FEATURES, PAPER_ATOMS, atoms_are_inputs=True, end_of_course=True)
