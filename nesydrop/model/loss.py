"""The terms of the loss (the paper's equations 7 and 8)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import HeteroData

from nesydrop.cohorts.examples import Example
from nesydrop.model.network import Prediction


@dataclass(frozen=True)
class Batch:
    """An example on the device that trains."""

    graph: HeteroData
    dropout: Tensor
    final_atoms: Tensor
    short_range: Tensor
    """NaN where there is no label."""
    counted: Tensor
    """1 for a student in the loss, and 0 for one who is held out or has a blank outcome."""

    @classmethod
    def of(cls, example: Example, holdout_share: float, device: torch.device) -> "Batch":
        counted = in_loss(example, holdout_share)
        labels = (np.nan_to_num(example.dropout), example.final_atoms, example.short_range, counted)
        tensors = (torch.tensor(values, dtype=torch.float32, device=device) for values in labels)
        return cls(example.graph.to_hetero().to(device), *tensors)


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
