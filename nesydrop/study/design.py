"""Every model that the study trains, each as a change to one of the two presets."""

from dataclasses import dataclass, replace

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import LIVE, PAPER, Preset
from nesydrop.study.baselines import GCN, GNNOnly, GraphSAGE, UniformRules

GRAPH_BASELINES = {"gcn": GCN, "graphsage": GraphSAGE, "gnn_only": GNNOnly}


@dataclass(frozen=True)
class Variant:
    name: str
    preset: Preset
    network: type[NeSyDrop] = NeSyDrop
    repeat: int = 0
    """Added to the seed of the settings."""


@dataclass(frozen=True)
class Design:
    paper: Preset = PAPER
    live: Preset = LIVE
    seeds: int = 3
    trees: int = 100

    @classmethod
    def miniature(cls) -> "Design":
        """Every experiment at a fraction of the work, to check that the study runs."""
        phases = tuple(
            replace(phase, epochs=phase.epochs // 5, learning_rate=20 * phase.learning_rate)
            for phase in PAPER.curriculum
        )
        paper = replace(PAPER, width=32, atom_width=16, layers=1, curriculum=phases)
        return cls(paper, replace(LIVE, width=16, layers=1), seeds=2, trees=10)

    def published(self) -> tuple[Variant, ...]:
        return self._repeated("paper", self.paper)

    def live_at_end_of_course(self) -> tuple[Variant, ...]:
        return self._repeated(
            "live", replace(self.live, recipe=replace(self.live.recipe, end_of_course=True))
        )

    def live_by_day(self) -> Variant:
        return Variant("live_by_day", self.live)

    def settings_a_and_b(self) -> dict[str, Preset]:
        """Section 4.1.4: with the five atoms among the inputs, and without."""
        without = replace(self.paper.recipe, atoms_are_inputs=False)
        return {"a": self.paper, "b": replace(self.paper, recipe=without)}

    def graph_baselines(self) -> tuple[Variant, ...]:
        """Each trains for as long as NeSy-Drop's encoder does, on the outcome alone."""
        phase = replace(self.paper.curriculum[1], trains=("encoder",), atom_weight=0, sparsity_weight=0)
        return tuple(
            Variant(f"{name}_{setting}", replace(preset, curriculum=(phase,)), network)
            for name, network in GRAPH_BASELINES.items()
            for setting, preset in self.settings_a_and_b().items()
        )

    def without_atom_inputs(self) -> Variant:
        return Variant("no_atom_inputs", self.settings_a_and_b()["b"])

    def ablations(self) -> tuple[Variant, ...]:
        paper = self.paper
        relations = tuple(name for name in paper.relations if name != "co_accessed")
        features = tuple(name for name in paper.recipe.features if FEATURES[name].topic != "forum")
        return (
            Variant("uniform_weights", paper, UniformRules),
            Variant("no_co_accessed", replace(paper, relations=relations)),
            Variant("no_forum_features", replace(paper, recipe=replace(paper.recipe, features=features))),
            Variant("no_graph", replace(paper, relations=())),
            Variant("no_curriculum", replace(paper, curriculum=paper.curriculum[1:2])),
            self.without_atom_inputs(),
        )

    def _repeated(self, name: str, preset: Preset) -> tuple[Variant, ...]:
        return tuple(Variant(f"{name}_{n + 1}", preset, repeat=n) for n in range(self.seeds))
