"""The paper's LIME (section 4.6.3): `LimeTabularExplainer` with its defaults, on every input."""

import numpy as np
import torch
from lime.lime_tabular import LimeTabularExplainer

from nesydrop.explain.surrogate import surrogate_solver
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores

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
