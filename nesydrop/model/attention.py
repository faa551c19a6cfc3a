"""`HGTConv` computed as masked dense attention."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import HGTConv

from nesydrop.cohorts.graph import EdgeType
from nesydrop.model.adjacency import Adjacency, Edges

NO_NEIGHBOUR = -1e4
"""The score of an empty set of neighbours: finite, so that gradients are too, and lost beside any edge."""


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

    def combine(self, message: Tensor, x: Tensor, kind: str) -> Tensor:
        """The output projection and the gated skip connection."""
        out = self.out_lin.lins[kind](functional.gelu(message.transpose(-2, -3).flatten(-2)))
        return torch.lerp(x, out, self.skip[kind].sigmoid()) if out.shape == x.shape else out


class Sources:
    """One layer's keys and values for one set of node states, computed when first asked for."""

    def __init__(self, layer: DenseHGTConv, x_dict: dict[str, Tensor]) -> None:
        self.layer, self.x_dict = layer, x_dict
        self._projected: dict[str, tuple[Tensor, Tensor]] = {}

    def along(self, relations: tuple[EdgeType, ...]) -> tuple[Tensor, Tensor]:
        """Keys, already scaled, and values, one relation after another."""
        keys, values = zip(*map(self._along_one, relations), strict=True)
        return (keys[0], values[0]) if len(keys) == 1 else (torch.cat(keys, dim=1), torch.cat(values, dim=1))

    def _along_one(self, relation: EdgeType) -> tuple[Tensor, Tensor]:
        layer, kind = self.layer, relation[0]
        if kind not in self._projected:
            x = self.x_dict[kind]
            self._projected[kind] = layer.project(x, kind, "key"), layer.project(x, kind, "value")
        key, value = self._projected[kind]
        each_head = slice(layer.edge_types_map[relation], None, len(layer.edge_types))
        scale = layer.p_rel["__".join(relation)].view(-1, 1, 1) / math.sqrt(key.shape[-1])
        return key @ (layer.k_rel.weight[each_head] * scale), value @ layer.v_rel.weight[each_head]


def _attend(query: Tensor, sources: Sources, dense: Edges | None, sparse: Edges | None) -> Tensor:
    if sparse is None:
        if dense is None:
            return torch.zeros_like(query)
        return _attend_densely(query, *sources.along(dense.relations), dense)
    message, log_total = _attend_sparsely(query, *sources.along(sparse.relations), sparse)
    if dense is None:
        return message
    # The sparse edges join the softmax as one more source. An extra channel carries their total score in,
    # and their share of the attention out.
    key, value = (functional.pad(part, (0, 1, 0, 1)) for part in sources.along(dense.relations))
    key[:, -1, -1] = value[:, -1, -1] = 1
    both = _attend_densely(torch.cat([query, log_total], dim=-1), key, value, dense)
    dense_part, sparse_share = both.split([query.shape[-1], 1], dim=-1)
    return torch.addcmul(dense_part, sparse_share, message)


def _attend_densely(query: Tensor, key: Tensor, value: Tensor, edges: Edges) -> Tensor:
    """A row that is wholly masked gets a zero message from torch."""
    blocks = [
        functional.scaled_dot_product_attention(
            query[None, :, rows], key[None], value[None], mask[:, : key.shape[1]].to(query.dtype), scale=1.0
        ).squeeze(0)
        for rows, mask in edges.masks()
    ]
    return blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1)


def _attend_sparsely(query: Tensor, key: Tensor, value: Tensor, edges: Edges) -> tuple[Tensor, Tensor]:
    """The message from these edges alone, and the log of their softmax's denominator."""
    query, key, value = (part.transpose(0, 1).contiguous() for part in (query, key, value))
    score = (query.index_select(0, edges.target) * key.index_select(0, edges.source)).sum(-1, keepdim=True)
    score = score + edges.bias.view(-1, 1, 1)
    peak = score.new_full((*query.shape[:2], 1), NO_NEIGHBOUR)
    peak.scatter_reduce_(0, edges.target.view(-1, 1, 1).expand_as(score), score.detach(), "amax")
    weight = (score - peak[edges.target]).exp()
    # The largest weight is 1, so only a node without neighbours has a total of 0.
    total = torch.zeros_like(peak).index_add_(0, edges.target, weight)
    total = total + (total == 0)
    share = weight / total.index_select(0, edges.target)
    message = torch.zeros_like(query).index_add_(0, edges.target, share * value.index_select(0, edges.source))
    return message.transpose(0, 1), (peak + total.log()).transpose(0, 1)
