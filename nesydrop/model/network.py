"""The network: graph encoder (the paper's equations 1 and 2), atom predictors (equation 3) and rules."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from nesydrop.cohorts.graph import ASSESSMENT_WIDTH, NODE_TYPES, RESOURCE_WIDTH, edge_types
from nesydrop.cohorts.short_range import FORECASTS, NEXT_WORK_WIDTH
from nesydrop.model.attention import Adjacency, DenseHGTConv
from nesydrop.model.preset import Preset
from nesydrop.model.rules import RuleLayer
from nesydrop.settings import CohortSettings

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


class Encoder(nn.Module):
    """h0 = W x, then h = LayerNorm(Dropout(ReLU(HGTConv(h))) + h) for each layer. Gives [students, width]."""

    def __init__(self, preset: Preset, modules: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.edge_types = edge_types(preset.relations)
        self.module_codes = modules
        self.input_noise = preset.input_noise
        self.scaling = Scaling(preset)
        widths = (len(preset.recipe.inputs), RESOURCE_WIDTH, ASSESSMENT_WIDTH)
        self.inputs = nn.ModuleDict(
            {kind: nn.Linear(width, preset.width) for kind, width in zip(NODE_TYPES, widths, strict=True)}
        )
        self.module_offsets = nn.Embedding(len(modules), preset.width)
        nn.init.zeros_(self.module_offsets.weight)
        metadata = (list(NODE_TYPES), self.edge_types)
        self.layers = nn.ModuleList(
            DenseHGTConv(preset.width, preset.width, metadata, preset.heads) for _ in range(preset.layers)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(preset.width) for _ in range(preset.layers))
        self.dropout = nn.Dropout(preset.dropout)

    def forward(self, graph: HeteroData) -> Tensor:
        return self.states(graph)[-1]["student"]

    def states(self, graph: HeteroData) -> list[dict[str, Tensor]]:
        """What goes into each layer, then what comes out of the last, which updates students only."""
        adjacency = self.adjacency(graph)
        first = {kind: self.inputs[kind](graph[kind].x) for kind in NODE_TYPES if kind != "student"}
        if adjacency.batch:
            offsets = torch.stack(list(map(self.offset, graph.module))).index_select(
                0, adjacency.batch["student"]
            )
        else:
            offsets = self.offset(graph.module)
        states = [first | {"student": self.embed(self.scaling(graph["student"].x)) + offsets}]
        for depth, layer in enumerate(self.layers):
            before = states[-1]
            after = layer(before, adjacency, ("student",) if depth == len(self.layers) - 1 else NODE_TYPES)
            states.append({kind: self.update(depth, before[kind], after[kind]) for kind in after})
        return states

    def adjacency(self, graph: HeteroData) -> Adjacency:
        return Adjacency(
            {kind: len(graph[kind].x) for kind in NODE_TYPES},
            {edge_type: graph[edge_type].edge_index for edge_type in self.edge_types},
            {edge_type: graph[edge_type].edge_weight for edge_type in self.edge_types},
            {kind: graph[kind].batch for kind in NODE_TYPES} if "batch" in graph["student"] else None,
        )

    def embed(self, scaled: Tensor) -> Tensor:
        """Students' first states, before their module's offset."""
        if self.training and self.input_noise:
            scaled = scaled + self.input_noise * torch.randn_like(scaled)
        return self.inputs["student"](scaled)

    def offset(self, module: str) -> Tensor:
        """A module that was not trained on has none, as a share of those in training do not."""
        offsets = self.module_offsets.weight
        if module in self.module_codes:
            return offsets[self.module_codes.index(module)]
        return offsets.new_zeros(offsets.shape[1])

    def update(self, depth: int, before: Tensor, convolved: Tensor) -> Tensor:
        return self.norms[depth](self.dropout(convolved.relu()) + before)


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


class ShortRangeHead(nn.Module):
    """Students' embeddings and their `next_work_matrix` to the logits of `short_range.FORECASTS`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width + NEXT_WORK_WIDTH, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, len(FORECASTS)),
        )

    def forward(self, embedding: Tensor, next_work: Tensor) -> Tensor:
        return self.layers(torch.cat([embedding, next_work], dim=-1))


@dataclass(frozen=True)
class Prediction:
    embedding: Tensor
    """[..., width]"""
    atom_logits: Tensor
    """[..., atoms]"""
    logit: Tensor
    """[...]: of the risk of failing or withdrawing."""


@dataclass(frozen=True)
class Recovery:
    """What became of the past students who were in one position."""

    students: int
    passed: int
    days_active: tuple[int, ...]
    """How many of those who passed were online on 0, 1, 2... days of the following fortnight."""

    def percentile(self, percentile: float) -> int:
        """Of `days_active`, which must count somebody."""
        running = np.cumsum(self.days_active)
        return int(np.searchsorted(running, running[-1] * percentile / 100))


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
        self.short_range = ShortRangeHead(preset.width) if preset.short_range else None
        self.starter = False
        """Whether this is the shipped model, which has seen none of the institution's outcomes."""
        self.recoveries: dict[str, Recovery] = {}
        """How past students in each position fared, as counted after training."""

    @property
    def device(self) -> torch.device:
        return self.rules.bodies.device

    def forward(self, graph: HeteroData) -> Prediction:
        return self.reason(self.encoder(graph), graph.progress)

    def reason(self, embedding: Tensor, progress: float | Tensor) -> Prediction:
        atom_logits = self.atoms(embedding)
        return Prediction(embedding, atom_logits, self.rules(atom_logits, progress))
