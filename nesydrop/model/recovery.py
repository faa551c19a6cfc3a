"""Recoveries: of past students in each position, how many went on to pass, and how much those studied.

The table is counted after training and saved with the model. It holds counts only.
"""

import numpy as np
import pandas as pd
import torch

from nesydrop.cohorts.atoms import Recipe
from nesydrop.cohorts.examples import Example
from nesydrop.model.network import NeSyDrop, Recovery

RISK_BANDS = (0.3, 0.5, 0.7, 0.9)
IDLE_BANDS = (7, 14)
PROGRESS_BANDS = (0.2, 0.5)
MOST_EXAMPLES = 80
FEWEST_STUDENTS = 20
"""A position with fewer is left out: it would say little, and might describe someone."""


def positions(recipe: Recipe, features: np.ndarray, risk: np.ndarray, progress: float) -> list[str]:
    """Each student's bands of risk, days idle, missed work and time of course, from unscaled `features`."""
    idle, missed = (
        np.nan_to_num(features[:, recipe.features.index(name)]) for name in ("idle_days", "missed")
    )
    bands = np.column_stack([np.digitize(risk, RISK_BANDS), np.digitize(idle, IDLE_BANDS), missed > 0])
    stage = np.digitize(progress, PROGRESS_BANDS)
    return [f"risk {r}, idle {i}, missed {m}, stage {stage}" for r, i, m in bands.tolist()]


@torch.no_grad()
def count_recoveries(model: NeSyDrop, examples: list[Example]) -> dict[str, Recovery]:
    """By position. A person counts once in each position that they were seen in."""
    frames = []
    for index in np.random.default_rng(0).permutation(len(examples))[:MOST_EXAMPLES]:
        example, graph = examples[index], examples[index].graph
        risk = model(graph.to_hetero().to(model.device)).logit.sigmoid().cpu().numpy()
        columns = {
            "position": positions(model.preset.recipe, graph.nodes["student"], risk, graph.progress),
            "person": example.holdout_hash,
            "dropout": example.dropout,
            "days": example.days_active,
        }
        frames.append(pd.DataFrame(columns))
    seen = pd.concat(frames).dropna(subset="dropout").drop_duplicates(["position", "person"])
    return {
        str(position): Recovery(
            students=len(rows),
            passed=int((rows.dropout == 0).sum()),
            days_active=tuple(np.bincount(rows.days[rows.dropout == 0].dropna().astype(int)).tolist()),
        )
        for position, rows in seen.groupby("position")
        if len(rows) >= FEWEST_STUDENTS
    }
