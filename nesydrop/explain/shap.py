"""DeepSHAP on each atom predictor (level 2 of the paper's section 3.6)."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from nesydrop.model.scoring import Scores

BACKGROUND = 200
BATCH = 64


@dataclass(frozen=True)
class ShapValues:
    """In logits: `base` and a student's `values` add up to their `output`."""

    values: np.ndarray
    """[students, atoms, width]"""
    base: np.ndarray
    """[atoms]: the background's mean output."""
    output: np.ndarray
    """[students, atoms]"""


def stratified_background(embedding: np.ndarray, risk: np.ndarray, size: int = BACKGROUND) -> np.ndarray:
    """The embedding of the middle student of each of `size` equal bands of risk."""
    size = min(size, len(risk))
    middles = (np.arange(size) + 0.5) * len(risk) / max(size, 1)
    return embedding[np.argsort(risk, kind="stable")[middles.astype(int)]]


@torch.no_grad()
def atom_shap(
    scores: Scores, rows: np.ndarray | None = None, background: np.ndarray | None = None
) -> ShapValues:
    """What `shap.DeepExplainer` gives, for many students at once. By default, for everyone."""
    students, others = _embeddings(scores, rows, background)
    values = torch.stack([_deep_shap(predictor, students, others) for predictor in scores.model.atoms], dim=1)
    parts = (values, scores.model.atoms(others).mean(0), scores.model.atoms(students))
    return ShapValues(*(part.cpu().numpy() for part in parts))


def atom_shap_by_library(
    scores: Scores, rows: np.ndarray, background: np.ndarray | None = None
) -> ShapValues:
    import shap

    students, others = _embeddings(scores, rows, background)
    # The library hooks into the layers that it is given, and leaves gradients on them.
    predictors = copy.deepcopy(scores.model.atoms)
    explainers = [shap.DeepExplainer(predictor, others) for predictor in predictors]
    return ShapValues(
        values=np.stack([explainer.shap_values(students)[..., 0] for explainer in explainers], axis=1),
        base=np.concatenate([explainer.expected_value for explainer in explainers]),
        output=predictors(students).detach().cpu().numpy(),
    )


def _embeddings(scores: Scores, rows: np.ndarray | None, background: np.ndarray | None) -> list[Tensor]:
    students = scores.embedding if rows is None else scores.embedding[rows]
    others = stratified_background(scores.embedding, scores.risk) if background is None else background
    return [torch.tensor(part, device=scores.model.device) for part in (students, others)]


def _deep_shap(predictor: nn.Module, students: Tensor, others: Tensor) -> Tensor:
    """DeepLIFT's rescale rule through linear, ReLU, linear. For student x and background b:

        value_d = mean_b (x_d - b_d) sum_h out_h slope_h(x, b) in_hd

    where slope_h is the ReLU's rise over its run between the two students' hidden units u and v. That
    equals (relu u + relu v) / (|u| + |v|), which stays exact as they meet.
    """
    first, last = (layer for layer in predictor.modules() if isinstance(layer, nn.Linear))
    paths = last.weight.T * first.weight / max(len(others), 1)
    background_paths = (others[:, None] * paths).flatten(0, 1)
    active_others, size_others = first(others).relu(), first(others).abs().clamp(min=1e-30)
    values = []
    for batch in students.split(BATCH):
        hidden = first(batch)[:, None]
        slope = (hidden.relu() + active_others).div_(hidden.abs() + size_others)
        values.append(batch * (slope.sum(1) @ paths) - slope.flatten(1) @ background_paths)
    return torch.cat(values)
