"""The rule layer: weighted conjunctions of atoms (the paper's equations 4 and 5)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nesydrop.model.preset import Preset


class RuleLayer(nn.Module):
    """logit(risk) = bias + sum over rules of weight * strength, and nothing else."""

    bodies: Tensor

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.bounded = preset.bounded_weights
        bodies = [[atom.name in rule.body for rule in preset.rules] for atom in preset.recipe.atoms]
        self.register_buffer("bodies", torch.tensor(bodies, dtype=torch.float32), persistent=False)
        self.raw_weights = nn.Parameter(torch.zeros(len(preset.rules)))
        self.raw_bias = nn.Parameter(torch.tensor(0.0 if self.bounded else -3.0))
        # How far each raw weight, and lastly the bias, moves from the first day to the last.
        self.drift = nn.Parameter(torch.zeros(len(preset.rules) + 1)) if preset.rules_follow_day else None

    def weights(self, progress: float | Tensor) -> Tensor:
        """[..., rules], none negative, when this share of the course has elapsed."""
        raw = self.raw_weights + self._moved(progress)[..., :-1]
        return raw.sigmoid() if self.bounded else functional.softplus(raw)

    def bias(self, progress: float | Tensor) -> Tensor:
        return self.raw_bias + self._moved(progress)[..., -1]

    def strengths(self, atom_logits: Tensor) -> Tensor:
        """Equation 4: the product of the probabilities of each rule's atoms, [..., rules]."""
        return (functional.logsigmoid(atom_logits) @ self.bodies).exp()

    def forward(self, atom_logits: Tensor, progress: float | Tensor) -> Tensor:
        return (self.strengths(atom_logits) * self.weights(progress)).sum(-1) + self.bias(progress)

    def _moved(self, progress: float | Tensor) -> Tensor:
        if self.drift is None:
            return self.raw_weights.new_zeros(len(self.raw_weights) + 1)
        elapsed = progress**0.5 - 0.5  # The first weeks differ most from each other.
        return self.drift * torch.as_tensor(elapsed).to(self.drift)[..., None]
