"""Scaling of student features, kept inside the model so that it always travels with the weights."""

import torch
from torch import Tensor, nn

from nesydrop.model.preset import Preset

LIMIT = 5.0


class Scaling(nn.Module):
    """Raw features to the paper's [0, 1] or to standard scores. What is missing becomes 0."""

    logged: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.standard = preset.scaling == "standard"
        skewed = ("clicks", "days", "count") if self.standard else ("clicks",)
        inputs = preset.recipe.inputs
        self.register_buffer("logged", torch.tensor([feature.unit in skewed for feature in inputs]))
        self.register_buffer("centre", torch.zeros(len(inputs)))
        self.register_buffer("scale", torch.ones(len(inputs)))

    def fit(self, raw: Tensor) -> None:
        """A feature that never varied in training gets a scale of 0, so it cannot move a score later."""
        values = self._compress(raw)
        low, high = values.nan_to_num(torch.inf).amin(0), values.nan_to_num(-torch.inf).amax(0)
        centre = values.nanmean(0) if self.standard else low
        spread = (values - centre).square().nanmean(0).sqrt() if self.standard else high - low
        self.centre = torch.where(high >= low, centre, 0)
        self.scale = torch.where(high > low, 1 / spread, 0)

    def forward(self, raw: Tensor) -> Tensor:
        return ((self._compress(raw) - self.centre) * self.scale).nan_to_num(0).clamp(-LIMIT, LIMIT)

    def _compress(self, raw: Tensor) -> Tensor:
        return torch.where(self.logged, raw.abs().log1p().copysign(raw), raw)
