import numpy as np
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.evaluation.backtest.baselines import FeatureRows, baseline_risks, feature_rows, tune
from nesydrop.evaluation.metrics import auc
from nesydrop.model.preset import PAPER


@pytest.fixture
def rows(make_rows):
    """Features of pure noise, and outcomes that follow the module."""
    facts = make_rows(people=400, days=(14,)).assign(idle_days=0.0, holdout_hash=np.linspace(0, 1, 400))
    facts["dropout"] = (facts.code_module == "AAA").astype(float)
    facts["code_presentation"] = np.where(facts.index % 2, "2022J", "2023J")
    return FeatureRows(facts, np.random.default_rng(0).random((400, len(PAPER.recipe.inputs)), np.float32))


def test_the_baselines_see_exactly_the_models_features(model, dataset, scores):
    table = feature_rows(model, dataset, [dataset.course("AAA_2024J")], [70])
    assert table.facts.id_student.tolist() == scores.snapshot.students.id_student.tolist()
    np.testing.assert_array_equal(table.features, scores.graph["student"].x.cpu())


def test_both_learners_know_the_module_and_cope_with_a_new_one(rows):
    tuning = tune(rows, "2023J", PAPER)
    risks = baseline_risks(rows, rows, tuning, PAPER)
    assert min(auc(rows.facts.dropout, risks[name]) for name in ("trees", "logistic")) > 0.99
    new = baseline_risks(
        rows, FeatureRows(rows.facts.assign(code_module="ZZZ"), rows.features), tuning, PAPER
    )
    assert new[["trees", "logistic"]].stack().between(0, 1).all()


def test_tuning_fits_on_earlier_presentations_and_is_judged_on_the_latest(rows):
    latest = rows.facts.code_presentation == "2023J"
    rows.facts.loc[latest, "dropout"] = 1 - rows.facts.dropout
    assert tune(rows, "2023J", PAPER).logistic_auc < 0.1


def test_tuning_needs_both_outcomes(rows):
    rows.facts["dropout"] = 0.0
    with pytest.raises(NesyDropError, match="cannot be tuned on 2023J"):
        tune(rows, "2023J", PAPER)
