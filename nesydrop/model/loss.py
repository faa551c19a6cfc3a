"""The terms of the loss (the paper's equations 7 and 8)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import HeteroData

from nesydrop.cohorts.examples import Example
from nesydrop.cohorts.graph import batch_graphs
from nesydrop.model.network import Prediction


@dataclass(frozen=True)
class Batch:
    """One example, or several small ones, on the device that trains."""

    graph: HeteroData
    dropout: Tensor
    final_atoms: Tensor
    short_range: Tensor
    """NaN where there is no label."""
    next_work: Tensor
    counted: Tensor
    """Each student's weight in the loss: 0 for one who is held out or has a blank outcome."""

    @classmethod
    def of(cls, example: Example, holdout_share: float, device: torch.device) -> "Batch":
        return cls._of(example.graph.to_hetero(), [example], in_loss(example, holdout_share), device)

    @classmethod
    def of_samples(cls, samples: Sequence[Example], device: torch.device) -> "Batch":
        """Every student is in the loss, and each sample counts the same, whatever its size."""
        sizes = np.array([len(sample.dropout) for sample in samples])
        graph = batch_graphs([sample.graph for sample in samples])
        return cls._of(graph, samples, np.repeat(1 / sizes, sizes), device)

    @classmethod
    def _of(
        cls, graph: HeteroData, examples: Sequence[Example], counted: np.ndarray, device: torch.device
    ) -> "Batch":
        labels = zip(
            *((np.nan_to_num(e.dropout), e.final_atoms, e.short_range, e.next_work) for e in examples),
            strict=True,
        )
        columns = (*map(np.concatenate, labels), counted)
        return cls(graph.to(device), *(torch.tensor(c, dtype=torch.float32, device=device) for c in columns))


def in_loss(example: Example, holdout_share: float) -> np.ndarray:
    return ~np.isnan(example.dropout) & (example.holdout_hash >= holdout_share)


def dropout_loss(prediction: Prediction, batch: Batch, class_weight: Tensor | None = None) -> Tensor:
    total = binary_cross_entropy_with_logits(
        prediction.logit, batch.dropout, batch.counted, reduction="sum", pos_weight=class_weight
    )
    return total / batch.counted.sum()


def atom_loss(prediction: Prediction, batch: Batch) -> Tensor:
    each = binary_cross_entropy_with_logits(prediction.atom_logits, batch.final_atoms, reduction="none")
    return each.mean(dim=1) @ batch.counted / batch.counted.sum()


def short_range_loss(logits: Tensor, batch: Batch) -> Tensor:
    labelled = batch.counted[:, None] * ~batch.short_range.isnan()
    total = binary_cross_entropy_with_logits(
        logits, batch.short_range.nan_to_num(), labelled, reduction="sum"
    )
    return total / batch.counted.sum() / logits.shape[1]


def catching_up_loss(prediction: Prediction) -> Tensor:
    """On `Example.catching_up`: how far handing in missed work raises the logit.

    Students who hand in very late do worse than most, and left alone the model would hold that against them.
    """
    before, after = prediction.logit.chunk(2)
    return (after - before).relu().mean()
