"""Baselines that see the student features as a table (section 4.1.4)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from nesydrop.model.preset import Preset
from nesydrop.model.scaling import Scaling
from nesydrop.study.bench import Bench
from nesydrop.study.split import Role


def random_forest(bench: Bench) -> RandomForestClassifier:
    seed = bench.material.settings.model.seed
    return RandomForestClassifier(bench.design.trees, random_state=seed, n_jobs=torch.get_num_threads())


def tabular_verdicts(
    bench: Bench, classifier: Any, preset: Preset, matrices: Mapping[str, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The test students' outcomes and logits, from the preset's inputs under the preset's scaling.

    `matrices` stand in for each cohort's student matrix.
    """
    examples = bench.material.examples(preset.recipe)
    inputs = matrices or {name: example.graph.nodes["student"] for name, example in examples.items()}

    def rows(role: Role) -> tuple[torch.Tensor, np.ndarray]:
        names = bench.material.cohorts(role)
        dropout = np.concatenate([examples[name].dropout for name in names])
        known = ~np.isnan(dropout)
        return torch.from_numpy(np.concatenate([inputs[name] for name in names])[known]), dropout[known]

    (training, outcomes), (test, dropout) = rows("training"), rows("test")
    scaling = Scaling(preset)
    scaling.fit(training)
    classifier.fit(scaling(training).numpy(), outcomes)
    return dropout, logit(classifier.predict_proba(scaling(test).numpy())[:, 1].astype(float))
