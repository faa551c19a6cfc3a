"""Experiments on the data, atoms and graphs (Tables 1 to 3, Figures 2 to 5)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nesydrop.cohorts.examples import Example
from nesydrop.cohorts.graph import TARGETS
from nesydrop.cohorts.labels import dropout
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import Snapshot
from nesydrop.evaluation.metrics import auc
from nesydrop.progress import with_progress
from nesydrop.study.cache import Result
from nesydrop.study.context import Context
from nesydrop.study.experiments.accuracy import random_forest, tabular_verdicts


def describe_data(context: Context) -> Result:
    everyone = pd.concat(_students(context, name) for name in context.data.roles)
    known = everyone.dropna(subset="dropout")
    fired = known[[atom.name for atom in context.design.paper.recipe.atoms]]
    rates = {"dropouts": fired[known.dropout == 1].mean(), "retained": fired[known.dropout == 0].mean()}
    atoms = pd.DataFrame(rates).assign(lift=rates["dropouts"] / rates["retained"], coverage=fired.mean())
    sizes = {"students": ("dropout", "size"), "dropout_rate": ("dropout", "mean")}
    return {
        "enrolments": len(everyone),
        "dropouts": int(known.dropout.sum()),
        "dropout_rate": known.dropout.mean(),
        "results": known.final_result.value_counts().to_dict(),
        "modules": everyone.groupby("module").agg(**sizes).to_dict("index"),
        "cohorts": everyone.groupby("cohort").agg(**sizes).to_dict("index"),
        "atoms": atoms.to_dict("index"),
        "correlations": fired.corr().to_dict(),
        "dropouts_already_gone": known.left[known.dropout == 1].mean(),
        "auc_of_last_login": auc(known.dropout, -known.last_login.fillna(-np.inf)),
    }


def _students(context: Context, name: str) -> pd.DataFrame:
    data, recipe = context.data, context.design.paper.recipe
    measures = Measures(data.snapshot(name))
    students, course = measures.snapshot.students, measures.snapshot.course
    results = data.dataset.students(name).set_index("id_student").loc[students.id_student]
    return pd.DataFrame(recipe.observe(measures), columns=[atom.name for atom in recipe.atoms]).assign(
        cohort=name,
        module=course.module,
        final_result=results.final_result.to_numpy(),
        dropout=dropout(results),
        left=students.date_unregistration.notna(),
        last_login=measures.activity.last_login - course.length,
    )


PAIRS_DRAWN = 4
ITEMS_DRAWN = 8


def describe_graphs(context: Context) -> Result:
    data = context.data
    examples = data.examples(context.design.paper.recipe)
    sizes = {
        name: {kind: len(matrix) for kind, matrix in example.graph.nodes.items()}
        | {relation: weights.nnz for relation, weights in example.graph.edges.items()}
        | {"scored": int(np.isfinite(data.snapshot(name).work.score).sum())}
        for name, example in examples.items()
    }
    drawn = data.cohorts("test")[0]
    return {
        "totals": pd.DataFrame(sizes).sum(axis=1).to_dict(),
        "cohorts": sizes,
        "subgraph": {"cohort": drawn} | _subgraph(examples[drawn], data.snapshot(drawn)),
    }


def _subgraph(example: Example, snapshot: Snapshot) -> Result:
    """Linked pairs of students, from the least to the most active, with resources from popular to rare."""
    edges = example.graph.edges
    left, right = edges["co_accessed"].nonzero()
    pairs = _spread_over(np.argsort(edges["accessed"].sum(axis=1)[left]), PAIRS_DRAWN)
    students = pd.unique(np.column_stack([left[pairs], right[pairs]]).ravel())
    users = edges["accessed"][students].sign().sum(axis=0)
    nodes = {
        "student": students,
        "resource": _spread_over(np.argsort(-users)[: np.count_nonzero(users)], ITEMS_DRAWN),
        "assessment": np.arange(len(snapshot.assessments))[:ITEMS_DRAWN],
    }
    return {
        "dropout": example.dropout[students],
        "atoms": example.final_atoms[students],
        "resources": snapshot.resources.activity_type.iloc[nodes["resource"]].tolist(),
        "assessments": snapshot.assessments.assessment_type.iloc[nodes["assessment"]].tolist(),
        "edges": {
            name: np.argwhere(weights[students].toarray()[:, nodes[TARGETS[name]]])
            for name, weights in edges.items()
        },
    }


def _spread_over(ordered: np.ndarray, count: int) -> np.ndarray:
    return np.array([part[len(part) // 2] for part in np.array_split(ordered, count) if len(part)], dtype=int)


CHANGES = (-0.2, -0.1, 0, 0.1, 0.2)


def vary_thresholds(context: Context) -> Result:
    preset = context.design.paper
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
    for name in context.data.roles:
        measures = Measures(context.data.snapshot(name))
        for recipe, by_cohort in matrices.items():
            by_cohort[name] = recipe.student_matrix(measures)
    aucs = {
        recipe: auc(*tabular_verdicts(context, random_forest(context), preset, matrices[recipe]))
        for recipe in with_progress(list(matrices), "Forests")
    }
    return {
        "changes": CHANGES,
        "auc": {atom.name: [aucs[recipes[atom.name, change]] for change in CHANGES] for atom in atoms},
        "largest_deviation": np.abs(np.array(list(aucs.values())) - aucs[preset.recipe]).max(),
    }
