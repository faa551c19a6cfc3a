import numpy as np
import torch

from nesydrop.study.explanations import descend, gradient_search


def test_it_finds_the_least_change_of_a_known_function():
    """sigmoid(2 - 8a - b / 100) reaches 0.45 most cheaply at a = 0.275, b = 0."""
    own = torch.zeros(1, 2)
    found = descend(lambda x: (2 - 8 * x[:, 0] - x[:, 1] / 100).sigmoid(), own, own, own + 1, 300)
    np.testing.assert_allclose(found, [[0.275, 0]], atol=0.04)


def test_the_papers_first_seven_features_stay_fixed(paper_scores):
    found = gradient_search(paper_scores, np.flatnonzero(paper_scores.at_risk)[:20], steps=20)
    assert not found.change[:, :7].any()
    assert found.change[:, 7:].any()
    assert (found.risk_after <= found.risk_before + 1e-6).all()
    assert found.flipped.any()
