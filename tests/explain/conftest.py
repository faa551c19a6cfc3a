"""Explanations of the shared cohort, and the same cohort under the paper's preset."""

import pytest
import torch

from nesydrop.explain.explanations import explain_cohort
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import PAPER
from nesydrop.model.scoring import score_snapshot
from nesydrop.settings import ExplainSettings


@pytest.fixture(scope="session")
def explain_settings():
    return ExplainSettings()


@pytest.fixture(scope="session")
def explanations(scores, explain_settings):
    return explain_cohort(scores, explain_settings)


@pytest.fixture(scope="session")
def paper_scores(scores):
    """From an untrained network, with its rules' bias set so that half the cohort is at risk."""
    torch.manual_seed(0)
    model = NeSyDrop(PAPER, scores.model.cohort_settings).eval()
    model.encoder.scaling.fit(score_snapshot(model, scores.snapshot).graph["student"].x)
    with torch.no_grad():
        for predictor in model.atoms:
            predictor[-1].weight *= 10
        model.rules.raw_bias -= model(score_snapshot(model, scores.snapshot).graph).logit.quantile(0.5)
    return score_snapshot(model, scores.snapshot)


@pytest.fixture(params=["scores", "paper_scores"])
def either_preset(request):
    return request.getfixturevalue(request.param)
