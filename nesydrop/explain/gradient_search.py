"""The paper's counterfactuals (section 3.6): gradient descent on the actionable features.

The result need not be a student who could exist, so it serves the study. Tutors get plans.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nesydrop.model.frozen_cohort import FrozenCohort, batches
from nesydrop.model.scoring import AT_RISK, Scores

ACTIONABLE = ("activity", "forum", "work", "marks")
AIM = 0.45
# The paper gives none of these three.
STEPS = 100
LEARNING_RATE = 0.05
SPARSITY = 0.01


@dataclass(frozen=True)
class Counterfactuals:
    rows: np.ndarray
    risk_before: np.ndarray
    risk_after: np.ndarray
    change: np.ndarray
    """Students by inputs, in the model's scaled units."""

    @property
    def flipped(self) -> np.ndarray:
        return self.risk_after < AT_RISK


def gradient_search(scores: Scores, rows: np.ndarray | None = None, steps: int = STEPS) -> Counterfactuals:
    """By default for everyone at risk. Features stay within the range that the cohort spans."""
    rows = np.flatnonzero(scores.at_risk) if rows is None else rows
    frozen = FrozenCohort(scores.model, scores.graph)
    edges = frozen.edges[rows]
    risk, change = np.empty(len(rows)), np.empty((len(rows), frozen.features.shape[1]))
    for batch in batches(edges, 1):
        own = frozen.features[rows[batch], None]
        risk_of = frozen.risk_function(edges[batch])
        found = descend(risk_of, own, *bounds(scores, frozen.features, own), steps)
        risk[batch] = risk_of(found).detach().cpu().numpy()[:, 0]
        change[batch] = (found - own).cpu().numpy()[:, 0]
    return Counterfactuals(rows, scores.risk[rows], risk, change)


def bounds(scores: Scores, cohort: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    inputs = scores.model.preset.recipe.inputs
    free = torch.tensor([feature.topic in ACTIONABLE for feature in inputs], device=own.device)
    return torch.where(free, cohort.amin(0), own), torch.where(free, cohort.amax(0), own)


def descend(
    risk_of: Callable[[Tensor], Tensor], own: Tensor, low: Tensor, high: Tensor, steps: int
) -> Tensor:
    """Minimise (risk - 0.45)+ and an L1 penalty. Gives each student's features at their lowest objective."""
    features = own.clone().requires_grad_()
    optimiser = torch.optim.Adam([features], LEARNING_RATE)
    best, lowest = own, own.new_full(own.shape[:-1], torch.inf)
    for _ in range(steps):
        objective = (risk_of(features) - AIM).relu() + SPARSITY * (features - own).abs().sum(-1)
        (features.grad,) = torch.autograd.grad(objective.sum(), features)
        with torch.no_grad():
            best = torch.where((objective < lowest)[..., None], features, best)
            lowest = torch.minimum(lowest, objective)
            optimiser.step()
            features.clamp_(low, high)
    return best
