"""The graphs: their sizes (Figure 5) and a piece small enough to draw (Figure 4)."""

import numpy as np
import pandas as pd

from nesydrop.cohorts.examples import Example
from nesydrop.cohorts.graph import TARGETS
from nesydrop.cohorts.snapshot import Snapshot
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result

PAIRS_DRAWN = 4
ITEMS_DRAWN = 8


def describe_graphs(bench: Bench) -> Result:
    material = bench.material
    examples = material.examples(bench.design.paper.recipe)
    sizes = {
        name: {kind: len(matrix) for kind, matrix in example.graph.nodes.items()}
        | {relation: weights.nnz for relation, weights in example.graph.edges.items()}
        | {"scored": int(np.isfinite(material.snapshot(name).work.score).sum())}
        for name, example in examples.items()
    }
    drawn = material.cohorts("test")[0]
    return {
        "totals": pd.DataFrame(sizes).sum(axis=1).to_dict(),
        "cohorts": sizes,
        "subgraph": {"cohort": drawn} | _subgraph(examples[drawn], material.snapshot(drawn)),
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
