"""A graph's edges, arranged as masks for dense attention."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from nesydrop.cohorts.graph import EdgeType

BLOCK_CELLS = 2**23
"""The most mask cells held at once, which keeps memory linear in a cohort of any size."""
LEAST_DENSITY = 0.01
"""Below this share of possible edges, a relation is quicker edge by edge."""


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
    ) -> None:
        self.sizes, self.edge_index, self.edge_weight = sizes, edge_index, edge_weight
        self._parts: dict[str, tuple[Edges | None, Edges | None]] = {}

    def into(self, kind: str) -> tuple[Edges | None, Edges | None]:
        """The dense and the sparse edges into a node type. Either is None if it has none."""
        if kind not in self._parts:
            relations = [r for r, index in self.edge_index.items() if r[2] == kind and index.shape[1]]
            dense = tuple(relation for relation in relations if self._is_dense(relation))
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
