import numpy as np
import torch
from lime.lime_tabular import LimeTabularExplainer

from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.study.explanations import paper_lime


def test_batched_weights_equal_the_librarys_defaults(paper_scores):
    frozen = FrozenCohort(paper_scores.model, paper_scores.graph)
    features, row = frozen.features.double().numpy(), 41
    explanation = LimeTabularExplainer(features, mode="regression", random_state=3).explain_instance(
        features[row],
        lambda drawn: frozen.risks(frozen.edges[[row]], 100, lambda _: torch.tensor(drawn).float()[None])[0],
        num_features=features.shape[1],
        num_samples=100,
    )
    expected = [weight for _, weight in sorted(explanation.as_map()[1])]
    assert np.abs(expected).max() > 0.001
    np.testing.assert_allclose(paper_lime(paper_scores, seed=3)[row], expected, atol=1e-6)
