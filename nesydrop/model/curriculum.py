"""The paper's training: three phases of epochs over whole graphs (section 3.5)."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.metrics import f1_score, roc_auc_score
from torch import Tensor

from nesydrop.cohorts.examples import Example
from nesydrop.model.loss import Batch, atom_loss, dropout_loss
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import Phase
from nesydrop.progress import with_progress

WEIGHT_DECAY = 1e-4
CLIP_NORM = 1.0
CLASS_WEIGHT_CAP = 10


def follow_curriculum(
    model: NeSyDrop, batches: list[Batch], validation: Sequence[Example], random: np.random.Generator
) -> list[dict[str, float]]:
    """One step for each graph in each epoch. With `validation`, the epoch with the best AUC there is kept.

    An epoch of warm-up never is: its AUC can be the best, but with a bias of 0 it flags every student.
    """
    checks = [Batch.of(example, 0, model.device) for example in validation]
    curves: list[dict[str, float]] = []
    best_auc, best_state = -1.0, None
    for number, phase in enumerate(model.preset.curriculum, start=1):
        for part in ("encoder", "atoms", "rules"):
            getattr(model, part).requires_grad_(part in phase.trains)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        optimiser = torch.optim.Adam(trained, phase.learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
        # A frozen encoder gives the same embeddings in every epoch.
        fixed = None if "encoder" in phase.trains else (_embed(model, batches), _embed(model, checks))
        for _ in with_progress(range(phase.epochs), phase.name.capitalize()):
            model.train()
            losses = []
            for index in random.permutation(len(batches)):
                batch = batches[index]
                embedding = fixed[0][index] if fixed else model.encoder(batch.graph)
                loss = equation_6(model, batch, embedding, phase)
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(trained, CLIP_NORM, foreach=True)
                optimiser.step()
                losses.append(loss.item())
            curves.append({"step": len(curves) + 1, "phase": number, "loss": float(np.mean(losses))})
            if checks:
                curves[-1] |= _validate(model, checks, fixed[1] if fixed else _embed(model, checks))
                if phase.dropout_weight and curves[-1]["validation_auc"] > best_auc:
                    best_auc, best_state = curves[-1]["validation_auc"], copy.deepcopy(model.state_dict())
    if best_state:
        model.load_state_dict(best_state)
    model.requires_grad_(True)
    return curves


def equation_6(model: NeSyDrop, batch: Batch, embedding: Tensor, phase: Phase) -> Tensor:
    """The loss. A phase that gives the atoms no weight can train a network that has none."""
    prediction = model.reason(embedding, batch.graph.progress)
    positives = (batch.dropout * batch.counted).sum()
    class_weight = ((batch.counted.sum() - positives) / positives.clamp(min=1)).clamp(max=CLASS_WEIGHT_CAP)
    loss = phase.dropout_weight * dropout_loss(prediction, batch, class_weight)
    loss = loss + phase.sparsity_weight * model.rules.weights(batch.graph.progress).sum()
    return loss + phase.atom_weight * atom_loss(prediction, batch) if phase.atom_weight else loss


@torch.no_grad()
def _embed(model: NeSyDrop, batches: list[Batch]) -> list[Tensor]:
    return [model.eval().encoder(batch.graph) for batch in batches]


@torch.no_grad()
def _validate(model: NeSyDrop, batches: list[Batch], embeddings: list[Tensor]) -> dict[str, float]:
    model.eval()
    pairs = zip(embeddings, batches, strict=True)
    known = torch.cat([batch.counted for batch in batches]) > 0
    logit = torch.cat([model.reason(embedding, batch.graph.progress).logit for embedding, batch in pairs])
    logit, dropout = logit[known].cpu(), torch.cat([batch.dropout for batch in batches])[known].cpu()
    return {
        "validation_auc": float(roc_auc_score(dropout, logit)),
        "validation_macro_f1": float(f1_score(dropout == 1, logit >= 0, average="macro")),
    }
