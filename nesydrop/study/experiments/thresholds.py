"""Table 2: a random forest's AUC as each atom's threshold moves."""

from dataclasses import replace

import numpy as np

from nesydrop.cohorts.measures import Measures
from nesydrop.evaluation.metrics import auc
from nesydrop.progress import with_progress
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result
from nesydrop.study.tabular import random_forest, tabular_verdicts

CHANGES = (-0.2, -0.1, 0, 0.1, 0.2)


def vary_thresholds(bench: Bench) -> Result:
    preset = bench.design.paper
    atoms = preset.recipe.atoms
    # The five settings with no change are one recipe, and so one forest.
    recipes = {
        (moved.name, change): replace(
            preset.recipe,
            atoms=tuple(
                replace(atom, threshold=atom.threshold * (1 + change)) if atom is moved else atom
                for atom in atoms
            ),
        )
        for moved in atoms
        for change in CHANGES
    }
    matrices: dict = {recipe: {} for recipe in recipes.values()}
    for name in bench.material.roles:
        measures = Measures(bench.material.snapshot(name))
        for recipe, by_cohort in matrices.items():
            by_cohort[name] = recipe.student_matrix(measures)
    aucs = {
        recipe: auc(*tabular_verdicts(bench, random_forest(bench), preset, matrices[recipe]))
        for recipe in with_progress(list(matrices), "Forests")
    }
    return {
        "changes": CHANGES,
        "auc": {atom.name: [aucs[recipes[atom.name, change]] for change in CHANGES] for atom in atoms},
        "largest_deviation": np.abs(np.array(list(aucs.values())) - aucs[preset.recipe]).max(),
    }
