"""Training, from examples to a model. In `live`, each step samples a few snapshots and their students."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from nesydrop.cohorts.examples import Example, gather_examples
from nesydrop.errors import NesyDropError
from nesydrop.model.curriculum import follow_curriculum
from nesydrop.model.device import best_device
from nesydrop.model.loss import Batch, atom_loss, catching_up_loss, dropout_loss, in_loss, short_range_loss
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import Preset, configured_preset
from nesydrop.model.recovery import count_recoveries
from nesydrop.model.starter import LAST_OUTCOME, has_starter, load_starter, warm_start
from nesydrop.model.starter import PRESET as STARTER_PRESET
from nesydrop.progress import with_progress
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)

SNAPSHOTS = 6
"""In each step. Half as many, of twice the students, take a third less time and cost 0.001 of AUC."""
STUDENTS = 128
LEARNING_RATE = 1.2e-3
FAST_LEARNING_RATE = 1.5e-2
"""For the rules and the modules' offsets, which are few and have far to go."""
HEAD_LEARNING_RATE = 4e-3
"""For the short-range forecasts."""
WEIGHT_DECAY = 0.05
UNKNOWN_MODULE_SHARE = 0.1
"""How often a snapshot's module is hidden, so that the model also serves modules it has never seen."""
FEWEST_STEPS = 150
PEOPLE_PER_STEP = 14
"""More days of the same people teach little, so the length of training follows the number of people."""
LOSS_WEIGHTS = {"dropout_loss": 1.0, "atom_loss": 0.5, "short_range_loss": 1.0}
CATCHING_UP_WEIGHT, CATCHING_UP_EVERY = 4.0, 2
ENOUGH_PEOPLE = 10_000
"""To train from nothing."""
LOG_EVERY = 25
SCALING_ROWS = 200_000


def take_sampled_steps(
    model: NeSyDrop,
    examples: list[Example],
    steps: int,
    pace: float,
    holdout_share: float,
    random: np.random.Generator,
) -> list[dict[str, float]]:
    """`pace` scales every learning rate but the bias's, since even a few outcomes tell the base rate."""
    labelled = [np.flatnonzero(in_loss(example, holdout_share)) for example in examples]
    sizes = np.array([len(rows) for rows in labelled])
    bias, fast = model.rules.raw_bias, [model.encoder.module_offsets.weight, *model.rules.parameters()]
    head = list(model.short_range.parameters()) if model.short_range else []
    groups: list[dict] = [
        {"params": [p for p in model.parameters() if not any(p is other for other in (*fast, *head))]},
        {"params": head},
        {"params": [p for p in fast if p is not bias], "weight_decay": 0},
        {"params": [bias], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    rates = [pace * LEARNING_RATE, pace * HEAD_LEARNING_RATE, pace * FAST_LEARNING_RATE, FAST_LEARNING_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, total_steps=steps)
    curves, recent = [], []
    pairs = [example.catching_up for example in examples if example.catching_up]
    weights = torch.tensor(list(LOSS_WEIGHTS.values()), device=model.device)
    model.train()
    for step in with_progress(range(1, steps + 1), "Training"):
        samples = []
        for index in random.choice(len(examples), SNAPSHOTS, p=sizes / sizes.sum()):
            sample = examples[index].of_students(random.permutation(labelled[index])[:STUDENTS])
            is_hidden = random.random() < UNKNOWN_MODULE_SHARE
            samples.append(replace(sample, graph=replace(sample.graph, module="")) if is_hidden else sample)
        losses = _losses(model, Batch.of_samples(samples, model.device))
        loss = losses @ weights
        recent.append(torch.cat([loss[None], losses]).detach())
        if pairs and step % CATCHING_UP_EVERY == 0:
            # Without noise, which would swamp the difference within a pair.
            pair = pairs[random.integers(len(pairs))].to_hetero().to(model.device)
            loss = loss + CATCHING_UP_WEIGHT * catching_up_loss(model.eval()(pair))
            model.train()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % LOG_EVERY == 0 or step == steps:
            means = torch.stack(recent).mean(dim=0).tolist()
            curves.append({"step": step} | dict(zip(("loss", *LOSS_WEIGHTS), means, strict=True)))
            recent = []
    return curves


def _losses(model: NeSyDrop, batch: Batch) -> torch.Tensor:
    """In the order of `LOSS_WEIGHTS`."""
    prediction, head = model(batch.graph), model.short_range
    soon = (
        short_range_loss(head(prediction.embedding, batch.next_work), batch)
        if head
        else prediction.logit.new_zeros(())
    )
    return torch.stack([dropout_loss(prediction, batch), atom_loss(prediction, batch), soon])


@dataclass(frozen=True)
class Training:
    model: NeSyDrop
    curves: pd.DataFrame
    """`step`, and a column for each figure followed during training."""
    snapshots: int


def train_on_courses(
    dataset: Dataset, courses: tuple[Course, ...], as_of: date, settings: Settings, cache: Path | None = None
) -> Training:
    """Train the preset that `settings` names. The graphs are kept in the folder `cache` for next time.

    With little history it starts from the starter, and with none it gives the starter itself.
    """
    preset = configured_preset(settings.model)
    starter = load_starter(settings) if has_starter(settings, as_of, courses) else None
    if starter and not courses:
        return Training(starter, pd.DataFrame({"step": []}), 0)
    examples = examples_for(preset, dataset, courses, as_of, settings, cache)
    return train_model(
        examples, preset, settings, holdout_share=settings.model.holdout_share, starter=starter
    )


def train_starter(dataset: Dataset, courses: tuple[Course, ...], cache: Path | None = None) -> NeSyDrop:
    """With default settings, on everyone in `courses`."""
    settings = Settings()
    examples = examples_for(STARTER_PRESET, dataset, courses, LAST_OUTCOME, settings, cache)
    model = train_model(examples, STARTER_PRESET, settings).model
    model.starter = True
    return model


def examples_for(
    preset: Preset,
    dataset: Dataset,
    courses: tuple[Course, ...],
    as_of: date,
    settings: Settings,
    cache: Path | None = None,
) -> list[Example]:
    shape: dict = {"recipe": preset.recipe, "relations": preset.relations}
    return gather_examples(dataset, courses, as_of, **shape, settings=settings.cohorts, cache=cache)


def train_model(
    examples: list[Example],
    preset: Preset,
    settings: Settings,
    *,
    holdout_share: float = 0,
    validation: Sequence[Example] = (),
    network: type[NeSyDrop] = NeSyDrop,
    starter: NeSyDrop | None = None,
) -> Training:
    """The same examples, seed and machine give the same weights on a CPU.

    With fewer than `ENOUGH_PEOPLE` it starts from `starter`, and moves the less from it the fewer they are.
    """
    examples = [example for example in examples if in_loss(example, holdout_share).any()]
    if not examples:
        raise NesyDropError("There is no student with a known outcome to learn from.")
    people = len(np.unique(np.concatenate([e.holdout_hash[in_loss(e, holdout_share)] for e in examples])))
    torch.manual_seed(settings.model.seed)
    random = np.random.default_rng(settings.model.seed)
    modules = tuple(sorted({example.graph.module for example in examples})) if preset.knows_modules else ()
    model = network(preset, settings.cohorts, modules)
    if starter and people < ENOUGH_PEOPLE:
        warm_start(model, starter)
        pace = (people / ENOUGH_PEOPLE) ** 0.5
    else:
        stride = sum(len(example.dropout) for example in examples) // SCALING_ROWS + 1
        rows = np.concatenate([example.graph.nodes["student"][::stride] for example in examples])
        model.encoder.scaling.fit(torch.from_numpy(rows))
        pace = 1
    model.to(best_device(settings.operations.training_device))
    if preset.curriculum:
        batches = [Batch.of(example, holdout_share, model.device) for example in examples]
        curves = follow_curriculum(model, batches, validation, random)
    else:
        steps = min(settings.model.steps, max(FEWEST_STEPS, people // PEOPLE_PER_STEP))
        curves = take_sampled_steps(model, examples, steps, pace, holdout_share, random)
        model.recoveries = count_recoveries(model.eval(), examples)
    return Training(model.eval(), pd.DataFrame(curves), len(examples))
