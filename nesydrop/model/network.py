"""The three tiers together."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from nesydrop.model.atom_predictors import AtomPredictors
from nesydrop.model.encoder import Encoder
from nesydrop.model.preset import Preset
from nesydrop.model.rule_layer import RuleLayer
from nesydrop.settings.cohorts import CohortSettings


@dataclass(frozen=True)
class Prediction:
    embedding: Tensor
    """[..., width]"""
    atom_logits: Tensor
    """[..., atoms]"""
    logit: Tensor
    """[...]: of the risk of failing or withdrawing."""


class NeSyDrop(nn.Module):
    """Holds no parameter for any one node, so it scores any cohort on any day."""

    def __init__(
        self, preset: Preset, cohort_settings: CohortSettings, modules: tuple[str, ...] = ()
    ) -> None:
        super().__init__()
        self.preset = preset
        self.cohort_settings = cohort_settings
        """As in training. Scoring cuts the tables by these, whatever params.yaml says now."""
        self.encoder = Encoder(preset, modules)
        self.atoms = AtomPredictors(preset)
        self.rules = RuleLayer(preset)

    @property
    def device(self) -> torch.device:
        return self.rules.bodies.device

    def forward(self, graph: HeteroData) -> Prediction:
        return self.reason(self.encoder(graph), graph.progress)

    def reason(self, embedding: Tensor, progress: float) -> Prediction:
        atom_logits = self.atoms(embedding)
        return Prediction(embedding, atom_logits, self.rules(atom_logits, progress))


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
