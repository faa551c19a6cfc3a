import copy

import numpy as np
import torch

from nesydrop.model.frozen_cohort import FrozenCohort


def test_unedited_students_get_their_own_risk(either_preset):
    frozen = FrozenCohort(either_preset.model, either_preset.graph)
    risks = frozen.risks(frozen.edges, 1, lambda batch: frozen.features[batch, None])
    np.testing.assert_allclose(risks[:, 0], either_preset.risk, atol=1e-5)


def test_an_edited_student_is_close_to_a_full_forward_pass(scores):
    frozen = FrozenCohort(scores.model, scores.graph)
    worst, best = scores.risk.argmax(), scores.risk.argmin()
    graph = copy.deepcopy(scores.graph)
    graph["student"].x[worst] = graph["student"].x[best]
    with torch.no_grad():
        expected = scores.model(graph).logit[worst].sigmoid().item()
    risk = frozen.risks(frozen.edges[[worst]], 1, lambda _: frozen.features[None, None, best]).item()
    assert risk < scores.risk[worst] - 0.2
    assert abs(risk - expected) < 0.005
