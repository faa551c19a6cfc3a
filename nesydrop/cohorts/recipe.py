"""Which features and atoms describe a student."""

from dataclasses import dataclass

import numpy as np

from nesydrop.cohorts.atoms import LIVE_ATOMS, PAPER_ATOMS, Atom
from nesydrop.cohorts.features.catalogue import FEATURES, LIVE_FEATURES, PAPER_FEATURES
from nesydrop.cohorts.features.feature import Feature
from nesydrop.cohorts.measures import Measures


@dataclass(frozen=True)
class Recipe:
    features: tuple[str, ...]
    atoms: tuple[Atom, ...]
    atoms_are_inputs: bool = False
    hindsight: bool = False
    """Train as the paper does: on finished courses, uncut, with leavers. Otherwise on days as they ran."""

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
PAPER_RECIPE = Recipe(PAPER_FEATURES, PAPER_ATOMS, atoms_are_inputs=True, hindsight=True)
