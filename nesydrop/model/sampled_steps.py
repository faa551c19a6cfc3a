"""The `live` training: each step takes a few snapshots and a sample of the students in each."""

import numpy as np
import torch

from nesydrop.cohorts.examples import Example
from nesydrop.model.loss import Batch, atom_loss, dropout_loss, in_loss
from nesydrop.model.network import NeSyDrop
from nesydrop.progress import with_progress

SNAPSHOTS = 6
STUDENTS = 128
LEARNING_RATE = 1.2e-3
RULE_LEARNING_RATE = 2e-2
WEIGHT_DECAY = 0.05
UNKNOWN_MODULE_SHARE = 0.1
"""How often a snapshot's module is hidden, so that the model also serves modules it has never seen."""
FEWEST_STEPS = 150
PEOPLE_PER_STEP = 14
"""More days of the same people teach little, so the length of training follows the number of people."""
ATOM_WEIGHT = 0.5
LOG_EVERY = 25


def take_sampled_steps(
    model: NeSyDrop,
    examples: list[Example],
    most_steps: int,
    holdout_share: float,
    random: np.random.Generator,
) -> list[dict[str, float]]:
    labelled = [np.flatnonzero(in_loss(example, holdout_share)) for example in examples]
    sizes = np.array([len(rows) for rows in labelled])
    people = np.unique(np.concatenate([e.lottery[rows] for e, rows in zip(examples, labelled, strict=True)]))
    steps = min(most_steps, max(FEWEST_STEPS, len(people) // PEOPLE_PER_STEP))
    rules = list(model.rules.parameters())
    groups = [
        {"params": [*model.encoder.parameters(), *model.atoms.parameters()], "weight_decay": WEIGHT_DECAY},
        {"params": rules, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [LEARNING_RATE, RULE_LEARNING_RATE], total_steps=steps
    )
    curves, recent = [], []
    model.train()
    for step in with_progress(range(1, steps + 1), "Training"):
        optimiser.zero_grad()
        for index in random.choice(len(examples), SNAPSHOTS, p=sizes / sizes.sum()):
            rows = random.permutation(labelled[index])[:STUDENTS]
            batch = Batch.of(examples[index].of_students(rows), holdout_share, model.device)
            if random.random() < UNKNOWN_MODULE_SHARE:
                batch.graph.module = ""
            prediction = model(batch.graph)
            losses = torch.stack([dropout_loss(prediction, batch), atom_loss(prediction, batch)])
            ((losses[0] + ATOM_WEIGHT * losses[1]) / SNAPSHOTS).backward()
            recent.append(losses.detach())
        optimiser.step()
        schedule.step()
        if step % LOG_EVERY == 0 or step == steps:
            outcome, atoms = torch.stack(recent).mean(dim=0).tolist()
            curves.append(
                {
                    "step": step,
                    "loss": outcome + ATOM_WEIGHT * atoms,
                    "dropout_loss": outcome,
                    "atom_loss": atoms,
                }
            )
            recent = []
    return curves
