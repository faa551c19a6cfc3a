from dataclasses import replace

import numpy as np
import pytest
import torch

from nesydrop.cohorts.examples import gather_examples
from nesydrop.cohorts.graph import batch_graphs
from nesydrop.errors import NesyDropError
from nesydrop.model.preset import LIVE, PAPER
from nesydrop.model.training import train_model
from nesydrop.settings import Settings

SETTINGS = Settings(model={"steps": 12})
SHORT_PAPER = replace(PAPER, curriculum=tuple(replace(phase, epochs=2) for phase in PAPER.curriculum))

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available(), reason="CUDA's sums are not bit-for-bit repeatable"
)


@pytest.fixture(params=[LIVE, SHORT_PAPER], ids=lambda preset: preset.name)
def preset(request):
    return request.param


@pytest.fixture
def examples(dataset, as_of, preset):
    courses = (dataset.course("AAA_2022J"),)
    return gather_examples(
        dataset, courses, as_of, recipe=preset.recipe, relations=preset.relations, settings=SETTINGS.cohorts
    )


def weights(examples, preset, settings=SETTINGS):
    model = train_model(examples, preset, settings, holdout_share=0.3).model
    return torch.cat([parameter.detach().flatten() for parameter in model.parameters()])


def flipped(examples, chosen):
    return [
        replace(
            example,
            dropout=np.where(chosen(example), 1 - example.dropout, example.dropout),
            final_atoms=example.final_atoms ^ chosen(example)[:, None],
            short_range=np.where(chosen(example)[:, None], 1 - example.short_range, example.short_range),
        )
        for example in examples
    ]


def test_training_is_seeded(examples, preset):
    first = weights(examples, preset)
    assert torch.equal(first, weights(examples, preset))
    assert not torch.equal(first, weights(examples, preset, Settings(model={"steps": 12, "seed": 1})))


def test_held_out_people_s_outcomes_never_reach_the_weights(examples, preset):
    first = weights(examples, preset)
    assert torch.equal(first, weights(flipped(examples, lambda example: example.holdout_hash < 0.3), preset))
    assert not torch.equal(
        first, weights(flipped(examples, lambda example: example.holdout_hash >= 0.3), preset)
    )


def test_blank_outcomes_alone_are_refused(examples, preset):
    blank = [replace(example, dropout=example.dropout * np.nan) for example in examples]
    with pytest.raises(NesyDropError, match="known outcome"):
        train_model(blank, preset, SETTINGS)


def test_a_batch_of_graphs_gives_what_each_gives_alone(examples, preset):
    model = train_model(examples, preset, SETTINGS).model
    first, last = examples[0].graph, examples[-1].graph
    bare = replace(
        last,
        module="unknown",
        nodes=last.nodes | {kind: last.nodes[kind][:0] for kind in ("resource", "assessment")},
        edges={name: w if name == "co_accessed" else w[:, :0] for name, w in last.edges.items()},
    )
    graphs = [first.of_students(np.arange(30)), bare, last.of_students(np.arange(5, 90)), bare]
    apart = torch.cat([model(graph.to_hetero()).logit for graph in graphs])
    torch.testing.assert_close(model(batch_graphs(graphs)).logit, apart)
