"""The `live` training: each step takes a few snapshots and a sample of the students in each."""

import numpy as np
import torch

from nesydrop.cohorts.examples import Example
from nesydrop.model.loss import Batch, atom_loss, catching_up_loss, dropout_loss, in_loss
from nesydrop.model.network import NeSyDrop
from nesydrop.progress import with_progress

SNAPSHOTS = 6
STUDENTS = 128
LEARNING_RATE = 1.2e-3
FAST_LEARNING_RATE = 1.5e-2
"""For the rules and the modules' offsets, which are few and have far to go."""
WEIGHT_DECAY = 0.05
UNKNOWN_MODULE_SHARE = 0.1
"""How often a snapshot's module is hidden, so that the model also serves modules it has never seen."""
FEWEST_STEPS = 150
PEOPLE_PER_STEP = 14
"""More days of the same people teach little, so the length of training follows the number of people."""
ATOM_WEIGHT = 0.5
CATCHING_UP_WEIGHT = 2.0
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
    offsets = model.encoder.module_offsets.weight
    groups: list[dict] = [
        {"params": [p for p in (*model.encoder.parameters(), *model.atoms.parameters()) if p is not offsets]},
        {"params": [offsets, *model.rules.parameters()], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [LEARNING_RATE, FAST_LEARNING_RATE], total_steps=steps
    )
    curves, recent = [], []
    pairs = [example.catching_up for example in examples if example.catching_up]
    for step in with_progress(range(1, steps + 1), "Training"):
        optimiser.zero_grad()
        if pairs:
            # Without noise, which would swamp the difference within a pair.
            pair = pairs[random.integers(len(pairs))].to_hetero().to(model.device)
            (CATCHING_UP_WEIGHT * catching_up_loss(model.eval()(pair))).backward()
        model.train()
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
