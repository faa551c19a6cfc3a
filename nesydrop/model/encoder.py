"""Tier 1: the heterogeneous graph transformer (the paper's equations 1 and 2)."""

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData

from nesydrop.cohorts.graph import NODE_TYPES, edge_types
from nesydrop.cohorts.items import ASSESSMENT_WIDTH, RESOURCE_WIDTH
from nesydrop.model.adjacency import Adjacency
from nesydrop.model.attention import DenseHGTConv
from nesydrop.model.preset import Preset
from nesydrop.model.scaling import Scaling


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
        states = [first | {"student": self.embed_students(graph["student"].x, graph.module)}]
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
        )

    def embed_students(self, raw: Tensor, module: str | None) -> Tensor:
        """A module that was not trained on gets no offset, as a share of those in training do not."""
        scaled = self.scaling(raw)
        if self.training and self.input_noise:
            scaled = scaled + self.input_noise * torch.randn_like(scaled)
        state = self.inputs["student"](scaled)
        if module in self.module_codes:
            state = state + self.module_offsets.weight[self.module_codes.index(module)]
        return state

    def update(self, depth: int, before: Tensor, convolved: Tensor) -> Tensor:
        return self.norms[depth](self.dropout(convolved.relu()) + before)
