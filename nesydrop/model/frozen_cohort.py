"""Many what-ifs at once, with the rest of the cohort held still."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from nesydrop.cohorts.graph import TARGETS, CompactGraph
from nesydrop.model.attention import DenseHGTConv, Sources
from nesydrop.model.network import NeSyDrop

BATCH_STATES = 4096
"""Roughly the states that a batch holds, its variants' and its neighbours', so that it stays in the cache."""


class FrozenCohort:
    """Every node's keys and values are fixed, so one student's risk is a small function of their own row.

    It is exact for a student as they are. For an edited one it leaves out only the echo of the edit, through
    the other nodes, back to the student.
    """

    @torch.no_grad()
    def __init__(self, model: NeSyDrop, graph: HeteroData) -> None:
        self.model, self.graph = model.eval(), graph
        encoder = model.encoder
        self.features: Tensor = encoder.scaling(graph["student"].x)
        """Students by inputs, scaled."""
        inward = tuple(edge_type for edge_type in encoder.edge_types if edge_type[2] == "student")
        self._relations = {}
        for edge_type in inward:
            source, target = graph[edge_type].edge_index.cpu().numpy()
            weights = graph[edge_type].edge_weight.cpu().numpy()
            shape = (len(self.features), len(graph[edge_type[0]].x))
            self._relations[edge_type[1].removeprefix("rev_")] = csr_array((weights, (target, source)), shape)
        self.edges = _side_by_side(list(self._relations.values()), len(self.features))
        """Weights of the edges into each student, from the sources of one relation after another."""
        self._layers = cast(list[DenseHGTConv], list(encoder.layers))
        self._sources = [
            Sources(layer, state).along(inward) if inward else None
            for layer, state in zip(self._layers, encoder.states(graph), strict=False)
        ]

    def risk_function(self, edges: csr_array) -> Callable[[Tensor], Tensor]:
        """For students with these edges: scaled [students, variants, inputs] to risks, differentiably."""
        encoder = self.model.encoder
        neighbours, mask = (torch.from_numpy(part).to(self.model.device) for part in _padded(edges))
        gathered = [
            [part[:, neighbours].transpose(0, 1) for part in sources] if sources and edges.nnz else None
            for sources in self._sources
        ]

        def risk(features: Tensor) -> Tensor:
            state = encoder.embed(features) + encoder.offset(self.graph.module)
            for depth, (layer, sources) in enumerate(zip(self._layers, gathered, strict=True)):
                query = layer.project(state, "student", "query")
                if sources:
                    key, value = sources
                    message = functional.scaled_dot_product_attention(query, key, value, mask, scale=1.0)
                else:
                    message = torch.zeros_like(query)
                state = encoder.update(depth, state, layer.combine(message, state, "student"))
            return self.model.reason(state, self.graph.progress).logit.sigmoid()

        return risk

    @torch.no_grad()
    def risks(
        self, edges: csr_array, variants: int, features_of: Callable[[np.ndarray], Tensor]
    ) -> np.ndarray:
        """[students, variants], where `features_of` gives the variants for some positions among `edges`."""
        risks = np.empty((edges.shape[0], variants))
        for batch in batches(edges, variants):
            risks[batch] = self.risk_function(edges[batch])(features_of(batch)).cpu().numpy()
        return risks

    def risk_if(self, rows: np.ndarray, edited: CompactGraph) -> np.ndarray:
        """The risks of `rows`, each as in `edited`, which holds them alone. They keep their peers."""
        parts = [
            weights[rows] if TARGETS[name] == "student" else edited.edges[name]
            for name, weights in self._relations.items()
        ]
        features = self.model.encoder.scaling(torch.from_numpy(edited.nodes["student"]).to(self.model.device))
        return self.risks(_side_by_side(parts, len(rows)), 1, lambda batch: features[batch, None])[:, 0]


def batches(edges: csr_array, variants: int) -> Iterator[np.ndarray]:
    """Positions of students of like degree, so that little padding is needed."""
    degree = np.diff(edges.indptr)
    order = np.argsort(degree, kind="stable")
    filled = np.cumsum(variants + degree[order] // 4) // BATCH_STATES
    yield from filter(len, np.split(order, np.flatnonzero(np.diff(filled)) + 1))


def _side_by_side(relations: list[csr_array], students: int) -> csr_array:
    return hstack(relations, format="csr") if relations else csr_array((students, 1), dtype=np.float32)


def _padded(edges: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each student's sources, padded to one length, and the mask: log weights, hiding the padding."""
    degree = np.diff(edges.indptr)
    real = np.arange(degree.max(initial=0)) < degree[:, None]
    sources, mask = np.zeros(real.shape, np.int64), np.full(real.shape, -np.inf, np.float32)
    sources[real], mask[real] = edges.indices, np.log(edges.data)
    return sources, mask[:, None, None]
