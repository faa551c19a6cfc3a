import numpy as np
import pytest

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.explain.lime import FactorLime, factor_of
from nesydrop.settings import ExplainSettings


@pytest.mark.parametrize("seed", [0, 5])
def test_batched_weights_equal_the_librarys(either_preset, seed):
    lime = FactorLime(either_preset, ExplainSettings(seed=seed, lime_samples=101))
    rows = np.flatnonzero(either_preset.at_risk)[:4]
    library = lime.weights_by_library(rows)
    assert np.abs(library).max() > 0.001
    np.testing.assert_allclose(lime.weights(rows), library, atol=1e-6)


def test_two_seeds_share_four_of_the_top_five_for_the_median_student(scores):
    rows = np.flatnonzero(scores.at_risk)
    first, second = (FactorLime(scores, ExplainSettings(seed=seed)).weights(rows) for seed in (1, 2))
    assert not np.allclose(first, second)
    tops = [np.argsort(-np.abs(weights))[:, :5] for weights in (first, second)]
    assert np.median([len(set(one) & set(other)) for one, other in zip(*tops, strict=True)]) >= 4


def test_every_feature_has_a_factor_unless_it_is_protected_or_shared():
    for feature in FEATURES.values():
        assert (factor_of(feature) is None) == (feature.topic in ("protected", "course")), feature.name


def test_a_bar_shows_the_students_own_figure(scores, explanations):
    missed = scores.measures.coursework.missed.sum(axis=1)
    student = explanations.students[int(missed.argmax())]
    bar = next(bar for bar in student.lime if bar.name == "work")
    assert bar.value.startswith(f"{missed.max()} not handed in")
    assert bar.typical.startswith("0 not handed in")
