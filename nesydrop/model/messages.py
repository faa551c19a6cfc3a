"""Softmax attention over a set of edges, in the form that suits each shape of graph.

Queries, keys, values and messages are [heads, nodes, D]. A node with no neighbours gets a zero message.
"""

import torch
from torch import Tensor
from torch.nn import functional

from nesydrop.model.adjacency import Edges

NO_NEIGHBOUR = -1e4
"""The score of an empty set of neighbours: finite, so that gradients are too, and lost beside any edge."""


def attend_densely(query: Tensor, key: Tensor, value: Tensor, edges: Edges) -> Tensor:
    blocks = [
        functional.scaled_dot_product_attention(
            query[None, :, rows], key[None], value[None], mask[:, : key.shape[1]].to(query.dtype), scale=1.0
        ).squeeze(0)
        for rows, mask in edges.masks()
    ]
    return blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1)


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
