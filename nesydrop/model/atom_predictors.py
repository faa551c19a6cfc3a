"""Tier 2a: one small network for each atom (the paper's equation 3)."""

import torch
from torch import Tensor, nn

from nesydrop.model.preset import Preset


class AtomPredictors(nn.ModuleList):
    """[..., width] embeddings to [..., atoms] logits. Item k is atom k's predictor."""

    def __init__(self, preset: Preset) -> None:
        super().__init__(
            nn.Sequential(
                nn.Linear(preset.width, preset.atom_width),
                nn.Dropout(preset.dropout),
                nn.ReLU(),
                nn.Linear(preset.atom_width, 1),
            )
            for _ in preset.recipe.atoms
        )

    def forward(self, embedding: Tensor) -> Tensor:
        return torch.cat([predictor(embedding) for predictor in self], dim=-1)
