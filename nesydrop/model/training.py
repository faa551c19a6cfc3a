"""From examples to a trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from nesydrop.cohorts.example_cache import gather_examples
from nesydrop.cohorts.examples import Example
from nesydrop.errors import NesyDropError
from nesydrop.model.curriculum import follow_curriculum
from nesydrop.model.loss import Batch, in_loss
from nesydrop.model.network import NeSyDrop, best_device
from nesydrop.model.preset import PRESETS, Preset
from nesydrop.model.sampled_steps import take_sampled_steps
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

SCALING_ROWS = 200_000


@dataclass(frozen=True)
class Training:
    model: NeSyDrop
    curves: pd.DataFrame
    """`step`, and a column for each figure followed during training."""
    snapshots: int


def train_on_courses(
    dataset: Dataset, courses: tuple[Course, ...], as_of: date, settings: Settings, cache: Path | None = None
) -> Training:
    """Train the preset that `settings` names. The graphs are kept in the folder `cache` for next time."""
    preset = PRESETS[settings.model.preset]
    examples = gather_examples(
        dataset,
        courses,
        as_of,
        recipe=preset.recipe,
        relations=preset.relations,
        settings=settings.cohorts,
        cache=cache,
    )
    return train_model(examples, preset, settings, holdout_share=settings.model.holdout_share)


def train_model(
    examples: list[Example],
    preset: Preset,
    settings: Settings,
    *,
    holdout_share: float = 0,
    validation: Sequence[Example] = (),
    network: type[NeSyDrop] = NeSyDrop,
) -> Training:
    """The same examples, seed and machine give the same weights on a CPU."""
    examples = [example for example in examples if in_loss(example, holdout_share).any()]
    if not examples:
        raise NesyDropError("There is no student with a known outcome to learn from.")
    torch.manual_seed(settings.model.seed)
    random = np.random.default_rng(settings.model.seed)
    modules = tuple(sorted({example.graph.module for example in examples})) if preset.knows_modules else ()
    model = network(preset, settings.cohorts, modules)
    stride = sum(len(example.dropout) for example in examples) // SCALING_ROWS + 1
    rows = np.concatenate([example.graph.nodes["student"][::stride] for example in examples])
    model.encoder.scaling.fit(torch.from_numpy(rows))
    model.to(best_device())
    if preset.curriculum:
        batches = [Batch.of(example, holdout_share, model.device) for example in examples]
        curves = follow_curriculum(model, batches, validation, random)
    else:
        curves = take_sampled_steps(model, examples, settings.model.steps, holdout_share, random)
    return Training(model.eval(), pd.DataFrame(curves), len(examples))
