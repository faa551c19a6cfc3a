"""A snapshot as a graph of students, resources and assessments (the paper's section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array, vstack
from torch_geometric.data import HeteroData

from nesydrop.cohorts.activity import ACTIVITY_GROUPS, popularity
from nesydrop.cohorts.atoms import Recipe
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import COMPUTER_MARKED
from nesydrop.tables.deadlines import EXAM

NODE_TYPES = ("student", "resource", "assessment")
TARGETS = {
    "accessed": "resource",
    "submitted": "assessment",
    "missed": "assessment",
    "co_accessed": "student",
}
"""What each relation leads to from a student."""
RELATIONS = tuple(TARGETS)

EdgeType = tuple[str, str, str]

RESOURCE_WIDTH = len(ACTIVITY_GROUPS) + 5
ASSESSMENT_WIDTH = 7
MOST_PEER_EDGES = 10_000
MOST_PEERS = 4
UNMARKED_WEIGHT = 0.7
"""A submission awaiting its mark weighs as a typical mark does."""


def accessed(measures: Measures) -> csr_array:
    """Log clicks, scaled so that 100 clicks weigh 1."""
    return measures.activity.by_resource.log1p() / np.log1p(100)


def submitted(measures: Measures) -> csr_array:
    """The mark out of 1. A mark of 0 keeps a token weight, since the work was handed in."""
    work = measures.coursework
    return csr_array(
        (work.submitted & ~work.practice) * np.nan_to_num(work.score / 100, nan=UNMARKED_WEIGHT).clip(0.01)
    )


def missed(measures: Measures) -> csr_array:
    return csr_array(measures.coursework.missed)


def co_accessed(measures: Measures) -> csr_array:
    """Links between students who share a resource, weighted by the overlap of their resources (Jaccard).

    Nearly every pair shares one, and the paper does not say which it keeps under its cap. These are the pairs
    that stand next to each other in order of resources opened, which takes linear time to find.
    """
    opened = measures.activity.by_resource.sign()
    counts = np.diff(opened.indptr)
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    steps = range(1, MOST_PEERS // 2 + 1)
    left = np.concatenate([order[:-step] for step in steps])[: MOST_PEER_EDGES // 2]
    right = np.concatenate([order[step:] for step in steps])[: MOST_PEER_EDGES // 2]
    shared = opened[left].multiply(opened[right]).sum(axis=1)
    overlap = shared / (counts[left] + counts[right] - shared)
    one_way = csr_array((overlap, (left, right)), shape=(measures.size, measures.size))
    return one_way + one_way.T


WEIGHTS = {"accessed": accessed, "submitted": submitted, "missed": missed, "co_accessed": co_accessed}


def resource_matrix(measures: Measures) -> np.ndarray:
    """Activity type (one-hot), weeks of use, log click volume, and share of students, ever and lately."""
    activity, snapshot = measures.activity, measures.snapshot
    weeks = np.column_stack([snapshot.resources[end].to_numpy(float) for end in ("week_from", "week_to")])
    columns = [
        np.eye(len(ACTIVITY_GROUPS))[activity.group],
        np.clip(np.nan_to_num(weeks * 7 / snapshot.course.length), 0, 1),
        np.log1p(activity.by_resource.sum(axis=0, dtype=float) / max(measures.size, 1)) / 5,
        popularity(activity.by_resource),
        popularity(activity.recently_by_resource),
    ]
    return np.column_stack(columns).astype(np.float32)


def assessment_matrix(measures: Measures) -> np.ndarray:
    """Type, weight, the cohort's mean mark, the deadline in the course and from today, share handed in."""
    work, snapshot = measures.coursework, measures.snapshot
    deadline = np.nan_to_num(snapshot.assessments.date.to_numpy(float), nan=snapshot.course.length)
    columns = [
        work.kind == COMPUTER_MARKED,
        work.kind == EXAM,
        work.weight,
        np.nan_to_num(work.mean_mark / 100),
        deadline / snapshot.course.length,
        np.tanh((snapshot.day - deadline) / 56),
        work.handed_in_share,
    ]
    return np.column_stack(columns).astype(np.float32)


def edge_types(relations: tuple[str, ...]) -> list[EdgeType]:
    """The relations and their reverses, without which students would hear nothing."""
    outward = [("student", name, TARGETS[name]) for name in relations]
    return outward + [(end, f"rev_{name}", start) for start, name, end in outward if end != start]


@dataclass(frozen=True)
class CompactGraph:
    """A graph as unscaled node matrices, and a sparse matrix of weights from students for each relation."""

    module: str
    progress: float
    """Share of the course elapsed."""
    nodes: dict[str, np.ndarray]
    edges: dict[str, csr_array]

    def of_students(self, rows: np.ndarray) -> "CompactGraph":
        kept = {
            name: weights[rows][:, rows] if TARGETS[name] == "student" else weights[rows]
            for name, weights in self.edges.items()
        }
        return replace(self, nodes=self.nodes | {"student": self.nodes["student"][rows]}, edges=kept)

    def followed_by(self, other: "CompactGraph") -> "CompactGraph":
        """With the students of `other`, which has the same resources and assessments, after its own."""
        students = np.concatenate([self.nodes["student"], other.nodes["student"]])
        both = {
            name: (block_diag if TARGETS[name] == "student" else vstack)([weights, other.edges[name]], "csr")
            for name, weights in self.edges.items()
        }
        return replace(self, nodes=self.nodes | {"student": students}, edges=both)

    def to_hetero(self) -> HeteroData:
        graph = _side_by_side([self])
        graph.module, graph.progress = self.module, self.progress
        return graph


def batch_graphs(graphs: Sequence[CompactGraph]) -> HeteroData:
    """Small graphs as one, laid out as PyG's `Batch` is: each node's `batch` says which graph it is from.

    `module` has an entry for each graph, and `progress` one for each student.
    """
    batch = _side_by_side(graphs)
    for kind in NODE_TYPES:
        sizes = [len(graph.nodes[kind]) for graph in graphs]
        batch[kind].batch = torch.from_numpy(np.repeat(np.arange(len(graphs)), sizes))
    batch.module = [graph.module for graph in graphs]
    batch.progress = torch.tensor([graph.progress for graph in graphs])[batch["student"].batch]
    return batch


def _side_by_side(graphs: Sequence[CompactGraph]) -> HeteroData:
    joined, starts = HeteroData(), {}
    for kind in NODE_TYPES:
        matrices = [graph.nodes[kind] for graph in graphs]
        joined[kind].x = torch.from_numpy(np.concatenate(matrices))
        starts[kind] = np.cumsum([0, *map(len, matrices)])
    for name in graphs[0].edges:
        parts = [graph.edges[name] for graph in graphs]
        degree = np.concatenate([np.diff(part.indptr) for part in parts])
        others = [part.indices + start for part, start in zip(parts, starts[TARGETS[name]], strict=False)]
        ends = torch.from_numpy(np.stack([np.repeat(np.arange(len(degree)), degree), np.concatenate(others)]))
        weights = torch.from_numpy(np.concatenate([part.data for part in parts]))
        for edge_type, index in zip(edge_types((name,)), (ends, ends.flip(0)), strict=False):
            joined[edge_type].edge_index, joined[edge_type].edge_weight = index, weights
    return joined


def compact_graph(measures: Measures, recipe: Recipe, relations: tuple[str, ...] = RELATIONS) -> CompactGraph:
    snapshot = measures.snapshot
    nodes = {
        "student": recipe.student_matrix(measures),
        "resource": resource_matrix(measures.cohort),
        "assessment": assessment_matrix(measures.cohort),
    }
    weights = {name: WEIGHTS[name](measures).astype(np.float32) for name in relations}
    return CompactGraph(snapshot.course.module, snapshot.day / snapshot.course.length, nodes, weights)


def build_graph(measures: Measures, recipe: Recipe, relations: tuple[str, ...] = RELATIONS) -> HeteroData:
    """Nodes are in the snapshot's order, and every edge has a weight above 0."""
    return compact_graph(measures, recipe, relations).to_hetero()
