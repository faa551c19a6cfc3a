"""A snapshot as a graph of students, resources and assessments (the paper's section 3.3)."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import block_diag, csr_array, vstack
from torch_geometric.data import HeteroData

from nesydrop.cohorts import edges, items
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.recipe import Recipe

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
        graph = HeteroData()
        graph.module, graph.progress = self.module, self.progress
        for kind, matrix in self.nodes.items():
            graph[kind].x = torch.from_numpy(matrix)
        for name, weights in self.edges.items():
            students = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
            ends = torch.from_numpy(np.stack([students, weights.indices]))
            for edge_type, index in zip(edge_types((name,)), (ends, ends.flip(0)), strict=False):
                graph[edge_type].edge_index = index
                graph[edge_type].edge_weight = torch.from_numpy(weights.data)
        return graph


def compact_graph(measures: Measures, recipe: Recipe, relations: tuple[str, ...] = RELATIONS) -> CompactGraph:
    snapshot = measures.snapshot
    nodes = {
        "student": recipe.student_matrix(measures),
        "resource": items.resource_matrix(measures.cohort),
        "assessment": items.assessment_matrix(measures.cohort),
    }
    weights = {name: edges.WEIGHTS[name](measures).astype(np.float32) for name in relations}
    return CompactGraph(snapshot.course.module, snapshot.day / snapshot.course.length, nodes, weights)


def build_graph(measures: Measures, recipe: Recipe, relations: tuple[str, ...] = RELATIONS) -> HeteroData:
    """Nodes are in the snapshot's order, and every edge has a weight above 0."""
    return compact_graph(measures, recipe, relations).to_hetero()
