"""`HGTConv` computed as masked dense attention."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import HGTConv

from nesydrop.cohorts.graph import EdgeType
from nesydrop.model.adjacency import Adjacency, Edges
from nesydrop.model.messages import attend_along_each, attend_densely, attend_sparsely, join_softmax


class DenseHGTConv(HGTConv):
    """Has `HGTConv`'s parameters and gives its results, without gathering a row for each edge.

    For node i, with j running over its neighbours in every relation r:

        message_i = sum_j softmax_j(p_r q_i . k_j A_r / sqrt(D) + log weight_ij) v_j M_r

    Without weights this is the stock layer. Queries, keys and values are [heads, nodes, D].
    """

    def forward(
        self,
        x_dict: dict[str, Tensor],
        edge_index_dict: dict[EdgeType, Tensor] | Adjacency,
        targets: Iterable[str] | None = None,
    ) -> dict[str, Tensor]:
        """New states for the node types in `targets`, by default all that a relation leads to."""
        adjacency = edge_index_dict
        if not isinstance(adjacency, Adjacency):
            adjacency = Adjacency({kind: len(x) for kind, x in x_dict.items()}, adjacency)
        sources = Sources(self, x_dict)
        states = {}
        for kind in targets or [kind for kind in x_dict if kind in self.dst_node_types]:
            message = _attend(self.project(x_dict[kind], kind, "query"), sources, *adjacency.into(kind))
            states[kind] = self.combine(message, x_dict[kind], kind)
        return states

    def project(self, x: Tensor, kind: str, part: str) -> Tensor:
        """[..., nodes, channels] to its key, query or value, [..., heads, nodes, D]."""
        linear = self.kqv_lin.lins[kind]
        third = ("key", "query", "value").index(part)
        projected = functional.linear(x, linear.weight.chunk(3)[third], linear.bias.chunk(3)[third])
        return projected.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

    def transforms(self, relation: EdgeType) -> tuple[Tensor, Tensor]:
        """p_r A_r / sqrt(D) and M_r, each [heads, D, D]."""
        each_head = slice(self.edge_types_map[relation], None, len(self.edge_types))
        scale = self.p_rel["__".join(relation)].view(-1, 1, 1) / math.sqrt(self.k_rel.in_channels)
        return self.k_rel.weight[each_head] * scale, self.v_rel.weight[each_head]

    def combine(self, message: Tensor, x: Tensor, kind: str) -> Tensor:
        """The output projection and the gated skip connection."""
        out = self.out_lin.lins[kind](functional.gelu(message.transpose(-2, -3).flatten(-2)))
        return torch.lerp(x, out, self.skip[kind].sigmoid()) if out.shape == x.shape else out

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """Nothing here calls `propagate`, for which PyG would leave a temporary file in every process."""


class Sources:
    """One layer's keys and values for one set of node states, computed when first asked for."""

    def __init__(self, layer: DenseHGTConv, x_dict: dict[str, Tensor]) -> None:
        self.layer, self.x_dict = layer, x_dict
        self._projected: dict[str, tuple[Tensor, Tensor]] = {}

    def along(self, relations: tuple[EdgeType, ...]) -> tuple[Tensor, Tensor]:
        """Keys, already scaled, and values, one relation after another."""
        keys, values = zip(*map(self._along_one, relations), strict=True)
        return (keys[0], values[0]) if len(keys) == 1 else (torch.cat(keys, dim=1), torch.cat(values, dim=1))

    def of(self, kind: str) -> tuple[Tensor, Tensor]:
        """A node type's keys and values, before any relation transforms them."""
        if kind not in self._projected:
            x = self.x_dict[kind]
            self._projected[kind] = self.layer.project(x, kind, "key"), self.layer.project(x, kind, "value")
        return self._projected[kind]

    def _along_one(self, relation: EdgeType) -> tuple[Tensor, Tensor]:
        (key, value), (for_keys, for_values) = self.of(relation[0]), self.layer.transforms(relation)
        return key @ for_keys, value @ for_values


def _attend(query: Tensor, sources: Sources, dense: Edges | None, sparse: Edges | None) -> Tensor:
    if sparse:
        message, log_total = attend_sparsely(query, *sources.along(sparse.relations), sparse)
        if dense:
            return join_softmax(query, *sources.along(dense.relations), dense, message, log_total)
        return message
    if not dense:
        return torch.zeros_like(query)
    if any(source != "student" for source, _, _ in dense.relations):
        return attend_densely(query, *sources.along(dense.relations), dense)
    # Students outnumber the items that listen to them, so it is cheaper to transform queries and messages.
    transforms = zip(*map(sources.layer.transforms, dense.relations), strict=True)
    for_keys, for_values = (torch.cat(each, dim=1) for each in transforms)
    return attend_along_each(query @ for_keys.mT, *sources.of("student"), dense) @ for_values
