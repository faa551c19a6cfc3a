"""The paper's own counterfactual search (section 3.6) and LIME (section 4.6.3).

The result need not be a student who could exist, so it serves the study. Tutors get plans.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from lime.lime_tabular import LimeTabularExplainer
from torch import Tensor

from nesydrop.explain.lime import surrogate_solver
from nesydrop.model.frozen_cohort import FrozenCohort, batches
from nesydrop.model.scoring import Scores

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
    flipped: np.ndarray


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
    return Counterfactuals(rows, scores.risk[rows], risk, change, risk < scores.model.preset.at_risk)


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


BATCH = 256


def paper_lime(
    scores: Scores, rows: np.ndarray | None = None, samples: int = 100, seed: int = 0
) -> np.ndarray:
    """Students by inputs, protected ones included, so not for tutors. By default, for everyone.

    The library draws its samples from the cohort's quartiles without regard to the student. So they are
    drawn once, and each student gets the weights that a new explainer with this seed would give.
    """
    frozen = FrozenCohort(scores.model, scores.graph)
    features = frozen.features.double().cpu().numpy()
    rows = np.arange(len(features)) if rows is None else rows
    explainer = LimeTabularExplainer(features, mode="regression", feature_selection="none", random_state=seed)
    drawn = _neighbourhood(explainer, features[0], samples)
    quartiles, drawn_quartiles = map(explainer.discretizer.discretize, (features[rows], drawn))
    others = torch.from_numpy(drawn).to(frozen.features)

    def variants(batch: np.ndarray) -> torch.Tensor:
        return torch.cat([frozen.features[rows[batch], None], others[1:].expand(len(batch), -1, -1)], dim=1)

    risks = frozen.risks(frozen.edges[rows], samples, variants)
    weights = np.empty(quartiles.shape)
    for start in range(0, len(rows), BATCH):
        batch = slice(start, start + BATCH)
        same = quartiles[batch, None] == drawn_quartiles
        same[:, 0] = True
        weights[batch] = (surrogate_solver(same) @ risks[batch, :, None])[..., 0]
    return weights


def _neighbourhood(explainer: LimeTabularExplainer, student: np.ndarray, samples: int) -> np.ndarray:
    """The samples that the library would have scored. The first is the student."""
    seen = []

    def record(drawn: np.ndarray) -> np.ndarray:
        seen.append(drawn)
        return np.zeros(len(drawn))

    explainer.explain_instance(student, record, num_samples=samples)
    return seen[0]
