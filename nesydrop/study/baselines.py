"""The networks that NeSy-Drop is compared with (sections 4.1.4 and 4.4). The curriculum trains them all."""

from dataclasses import replace
from typing import ClassVar

from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import GCNConv, MessagePassing, SAGEConv

from nesydrop.model.network import Encoder, NeSyDrop, Prediction
from nesydrop.model.preset import Preset
from nesydrop.settings import CohortSettings

PEERS = ("student", "co_accessed", "student")


class UniformRules(NeSyDrop):
    """The rule weights never leave their equal starting value. The bias is still learned."""

    def __init__(self, preset: Preset, settings: CohortSettings, modules: tuple[str, ...] = ()) -> None:
        super().__init__(preset, settings, modules)
        self.rules.raw_weights.register_hook(lambda gradient: gradient * 0)


class GNNOnly(NeSyDrop):
    """A linear classifier on the embeddings stands in for the atoms and rules."""

    def __init__(self, preset: Preset, settings: CohortSettings, modules: tuple[str, ...] = ()) -> None:
        super().__init__(preset, settings, modules)
        self.classifier = nn.Linear(preset.width, 1)

    def reason(self, embedding: Tensor, progress: float | Tensor) -> Prediction:
        return Prediction(embedding, embedding[..., :0], self.classifier(embedding).squeeze(-1))


class PeerEncoder(Encoder):
    """Plain convolutions over the graph of students alone, as wide and as many as the preset's layers."""

    def __init__(self, preset: Preset, convolution: type[MessagePassing]) -> None:
        super().__init__(replace(preset, layers=0))
        self.convolutions = nn.ModuleList(
            convolution(preset.width, preset.width) for _ in range(preset.layers)
        )

    def forward(self, graph: HeteroData) -> Tensor:
        state = self.embed(self.scaling(graph["student"].x))
        for convolution in self.convolutions:
            state = self.dropout(convolution(state, graph[PEERS].edge_index).relu())
        return state


class GCN(GNNOnly):
    convolution: ClassVar[type[MessagePassing]] = GCNConv

    def __init__(self, preset: Preset, settings: CohortSettings, modules: tuple[str, ...] = ()) -> None:
        super().__init__(preset, settings, modules)
        self.encoder = PeerEncoder(preset, self.convolution)


class GraphSAGE(GCN):
    convolution = SAGEConv
