"""The same network as it would be written on PyTorch Geometric's own layer."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.nn import HGTConv

from nesydrop.cohorts.graph import NODE_TYPES
from nesydrop.model.network import Encoder, NeSyDrop
from nesydrop.model.preset import Preset
from nesydrop.settings import CohortSettings


class StockEncoder(Encoder):
    def __init__(self, preset: Preset, modules: tuple[str, ...] = ()) -> None:
        super().__init__(preset, modules)
        metadata = (list(NODE_TYPES), self.edge_types)
        self.layers = torch.nn.ModuleList(
            HGTConv(preset.width, preset.width, metadata, preset.heads) for _ in range(preset.layers)
        )

    def forward(self, graph: HeteroData) -> Tensor:
        states = {kind: self.inputs[kind](graph[kind].x) for kind in NODE_TYPES if kind != "student"}
        states["student"] = self.embed(self.scaling(graph["student"].x)) + self.offset(graph.module)
        edges = {edge_type: graph[edge_type].edge_index for edge_type in self.edge_types}
        for depth, layer in enumerate(self.layers):
            states = {kind: self.update(depth, states[kind], x) for kind, x in layer(states, edges).items()}
        return states["student"]


class StockNetwork(NeSyDrop):
    def __init__(self, preset: Preset, settings: CohortSettings, modules: tuple[str, ...] = ()) -> None:
        super().__init__(preset, settings, modules)
        self.encoder = StockEncoder(preset, modules)
