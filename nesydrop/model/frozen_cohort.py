"""Many what-ifs at once, with the rest of the cohort held still."""

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.data import HeteroData

from nesydrop.model.adjacency import Edges
from nesydrop.model.attention import Sources
from nesydrop.model.network import NeSyDrop, Prediction


class FrozenCohort:
    """Every node's keys and values are fixed, so one student's risk is a small function of their own row.

    It is exact for a student as they are. For an edited one it leaves out only the echo of the edit, through
    the resources and assessments, back to the student.
    """

    def __init__(self, model: NeSyDrop, graph: HeteroData) -> None:
        self.model, self.graph = model.eval(), graph
        self.edges = self.edges_of(graph)
        with torch.no_grad():
            states = model.encoder.states(graph)
            self._sources = [
                Sources(layer, state).along(self.edges.relations)
                for layer, state in zip(model.encoder.layers, states, strict=False)
            ]

    def edges_of(self, graph: HeteroData) -> Edges:
        """The edges into the students of a what-if graph with the same resources and assessments."""
        encoder = self.model.encoder
        return encoder.adjacency(graph).join(tuple(r for r in encoder.edge_types if r[2] == "student"))

    def predict(self, students: Tensor, features: Tensor, edges: Edges | None = None) -> Prediction:
        """Score `features`, raw and [students, variants, inputs], in the places of the rows `students`.

        Work grows with the most neighbours that any of them has, so batch students of like degree.
        It is differentiable in `features`.
        """
        encoder = self.model.encoder
        neighbours, mask = _neighbours(edges or self.edges, students)
        state = encoder.embed_students(features, self.graph.module)
        for depth, (layer, sources) in enumerate(zip(encoder.layers, self._sources, strict=True)):
            key, value = (part[:, neighbours].transpose(0, 1) for part in sources)
            query = layer.project(state, "student", "query")
            if neighbours.numel():
                message = functional.scaled_dot_product_attention(query, key, value, mask, scale=1.0)
            else:
                message = torch.zeros_like(query)
            state = encoder.update(depth, state, layer.combine(message, state, "student"))
        return self.model.reason(state, self.graph.progress)


def _neighbours(edges: Edges, students: Tensor) -> tuple[Tensor, Tensor]:
    """Each student's sources, padded to one length, and the mask that hides the padding."""
    order, bounds = edges.by_target
    start, degree = bounds[students], bounds[students + 1] - bounds[students]
    slot = torch.arange(int(degree.max()) if len(students) else 0, device=students.device)
    real = slot < degree[:, None]
    edge = order[(start[:, None] + slot) * real]
    return edges.source[edge], torch.where(real, edges.bias[edge], -torch.inf)[:, None, None]
