"""`HGTConv` computed as masked dense attention.

Queries, keys, values and messages are [heads, nodes, D]. A node with no neighbours gets a zero message.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import HGTConv

from nesydrop.cohorts.graph import EdgeType

BLOCK_CELLS = 2**23
"""The most mask cells held at once, which keeps memory linear in a cohort of any size."""
LEAST_DENSITY = 0.01
"""Below this share of possible edges, a relation is quicker edge by edge."""
NO_NEIGHBOUR = -1e4
"""The score of an empty set of neighbours: finite, so that gradients are too, and lost beside any edge."""


@dataclass(frozen=True)
class Edges:
    """Edges into one node type. `source` numbers the sources of `relations` one relation after another."""

    relations: tuple[EdgeType, ...]
    source: Tensor
    target: Tensor
    bias: Tensor
    """The log of each edge's weight, which is added to its attention score."""
    shape: tuple[int, int]
    """Targets by sources."""

    def masks(self) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of targets, each with its mask: the bias where there is an edge, else minus infinity."""
        targets, sources = self.shape
        rows = max(BLOCK_CELLS // sources, 1)
        if targets <= rows:
            yield slice(None), self._whole_mask
            return
        order, bounds = self.by_target
        for start in range(0, targets, rows):
            stop = min(start + rows, targets)
            yield slice(start, stop), self._mask(order[bounds[start] : bounds[stop]], start, stop)

    @cached_property
    def by_target(self) -> tuple[Tensor, Tensor]:
        """The edges in order of target, and where each target's edges begin in that order."""
        degree = torch.bincount(self.target, minlength=self.shape[0])
        return self.target.argsort(stable=True), torch.cat([degree.new_zeros(1), degree.cumsum(0)])

    @cached_property
    def _whole_mask(self) -> Tensor:
        return self._mask(slice(None), 0, self.shape[0])

    def _mask(self, edges: Tensor | slice, start: int, stop: int) -> Tensor:
        # One spare column, through which the sparse relations join the softmax.
        mask = self.bias.new_full((stop - start, self.shape[1] + 1), -torch.inf)
        mask[:, -1] = 0
        mask[self.target[edges] - start, self.source[edges]] = self.bias[edges]
        return mask


class Adjacency:
    """Built once for a graph and shared by the layers. A pair of nodes has at most one edge in a relation."""

    def __init__(
        self,
        sizes: dict[str, int],
        edge_index: dict[EdgeType, Tensor],
        edge_weight: dict[EdgeType, Tensor] | None = None,
        batch: dict[str, Tensor] | None = None,
    ) -> None:
        self.sizes, self.edge_index, self.edge_weight = sizes, edge_index, edge_weight
        self.batch = batch
        """Each node's graph, in a batch of small ones. There every relation counts as dense."""
        self._parts: dict[str, tuple[Edges | None, Edges | None]] = {}

    def into(self, kind: str) -> tuple[Edges | None, Edges | None]:
        """The dense and the sparse edges into a node type. Either is None if it has none."""
        if kind not in self._parts:
            relations = [r for r, index in self.edge_index.items() if r[2] == kind and index.shape[1]]
            dense = tuple(relation for relation in relations if self.batch or self._is_dense(relation))
            sparse = tuple(relation for relation in relations if relation not in dense)
            self._parts[kind] = (self.join(dense) if dense else None, self.join(sparse) if sparse else None)
        return self._parts[kind]

    def join(self, relations: tuple[EdgeType, ...]) -> Edges:
        sources, offset = [], 0
        for relation in relations:
            sources.append(self.edge_index[relation][0] + offset)
            offset += self.sizes[relation[0]]
        target = torch.cat([self.edge_index[relation][1] for relation in relations])
        if self.edge_weight is None:
            bias = torch.zeros(len(target), device=target.device)
        else:
            bias = torch.cat([self.edge_weight[relation] for relation in relations]).log()
        return Edges(relations, torch.cat(sources), target, bias, (self.sizes[relations[0][2]], offset))

    def _is_dense(self, relation: EdgeType) -> bool:
        source, _, target = relation
        possible = self.sizes[source] * self.sizes[target]
        return source != target and self.edge_index[relation].shape[1] >= LEAST_DENSITY * possible


def attend_densely(query: Tensor, key: Tensor, value: Tensor, edges: Edges) -> Tensor:
    blocks = [
        functional.scaled_dot_product_attention(
            query[None, :, rows], key[None], value[None], mask[:, : key.shape[1]].to(query.dtype), scale=1.0
        ).squeeze(0)
        for rows, mask in edges.masks()
    ]
    return blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1)


def attend_in_batch(
    query: Tensor, key: Tensor, value: Tensor, edges: Edges, batch: dict[str, Tensor]
) -> Tensor:
    """Each graph of a batch attends densely to its own sources, so the cost is that of the graphs apart."""
    graph, order = torch.cat([batch[source] for source, _, _ in edges.relations]).sort(stable=True)
    targets = torch.bincount(batch[edges.relations[0][2]], minlength=int(graph[-1]) + 1)
    sources = torch.bincount(graph, minlength=len(targets))
    column = torch.empty_like(order)
    column[order] = torch.arange(len(order), device=order.device) - (sources.cumsum(0) - sources)[graph]
    masks = query.new_full((edges.shape[0], int(sources.max())), -torch.inf)
    masks[edges.target, column[edges.source]] = edges.bias.to(query.dtype)
    keys, values = (part.index_select(1, order)[None].split(sources.tolist(), 2) for part in (key, value))
    each = zip(
        query[None].split(targets.tolist(), 2), keys, values, masks.split(targets.tolist()), strict=True
    )
    messages = [
        functional.scaled_dot_product_attention(q, k, v, mask[:, : k.shape[2]], scale=1.0)
        for q, k, v, mask in each
    ]
    return torch.cat(messages, dim=2).squeeze(0)


def attend_along_each(queries: Tensor, key: Tensor, value: Tensor, edges: Edges) -> Tensor:
    """For relations that share their keys and values, and each have a query of their own.

    `queries` and the messages are [heads, nodes, relations x D]. One softmax spans all the relations.
    """
    heads, sources, width = key.shape
    if len(edges.relations) == 1:
        return attend_densely(queries, key, value, edges)
    blocks = []
    for rows, padded in edges.masks():
        mask = padded[:, :-1].clamp(min=NO_NEIGHBOUR).to(queries.dtype)
        score = torch.baddbmm(mask.view(-1, sources), queries[:, rows].reshape(heads, -1, width), key.mT)
        share = score.view(heads, *mask.shape).softmax(-1).view_as(score)
        has_neighbour = mask.amax(-1, keepdim=True) > NO_NEIGHBOUR
        blocks.append((share @ value).view(heads, len(mask), -1) * has_neighbour)
    return torch.cat(blocks, dim=1)


def attend_sparsely(query: Tensor, key: Tensor, value: Tensor, edges: Edges) -> tuple[Tensor, Tensor]:
    """The message from these edges alone, and the log of their softmax's denominator."""
    query, key, value = (part.transpose(0, 1).contiguous() for part in (query, key, value))
    score = (query.index_select(0, edges.target) * key.index_select(0, edges.source)).sum(-1)
    score = score + edges.bias[:, None]
    peak = score.new_full(query.shape[:2], NO_NEIGHBOUR)
    peak.scatter_reduce_(0, edges.target[:, None].expand_as(score), score.detach(), "amax")
    weight = (score - peak.index_select(0, edges.target)).exp()
    # The largest weight is 1, so only a node without neighbours has a total of 0.
    total = torch.zeros_like(peak).index_add_(0, edges.target, weight)
    total = total + (total == 0)
    share = weight / total.index_select(0, edges.target)
    sent = share[..., None] * value.index_select(0, edges.source)
    message = torch.zeros_like(query).index_add_(0, edges.target, sent)
    return message.transpose(0, 1), (peak + total.log()).T[..., None]


def join_softmax(
    query: Tensor, key: Tensor, value: Tensor, edges: Edges, message: Tensor, log_total: Tensor
) -> Tensor:
    """Attend densely, with what `attend_sparsely` gave as one more source.

    An extra channel carries the sparse edges' total score in, and their share of the attention out.
    """
    key, value = (functional.pad(part, (0, 1, 0, 1)) for part in (key, value))
    key[:, -1, -1] = value[:, -1, -1] = 1
    both = attend_densely(torch.cat([query, log_total], dim=-1), key, value, edges)
    dense_part, sparse_share = both.split([query.shape[-1], 1], dim=-1)
    return torch.addcmul(dense_part, sparse_share, message)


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
            message = _attend(self.project(x_dict[kind], kind, "query"), sources, adjacency, kind)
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


def _attend(query: Tensor, sources: Sources, adjacency: Adjacency, kind: str) -> Tensor:
    dense, sparse = adjacency.into(kind)
    if sparse:
        message, log_total = attend_sparsely(query, *sources.along(sparse.relations), sparse)
        if dense:
            return join_softmax(query, *sources.along(dense.relations), dense, message, log_total)
        return message
    if not dense:
        return torch.zeros_like(query)
    if adjacency.batch:
        return attend_in_batch(query, *sources.along(dense.relations), dense, adjacency.batch)
    if any(source != "student" for source, _, _ in dense.relations):
        return attend_densely(query, *sources.along(dense.relations), dense)
    # Students outnumber the items that listen to them, so it is cheaper to transform queries and messages.
    transforms = zip(*map(sources.layer.transforms, dense.relations), strict=True)
    for_keys, for_values = (torch.cat(each, dim=1) for each in transforms)
    return attend_along_each(query @ for_keys.mT, *sources.of("student"), dense) @ for_values
