import json
import subprocess
import sys

import pytest
from sklearn.metrics import roc_auc_score

from nesydrop.cohorts.labels import finished_courses
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.reports.models import Provenance, write_model_card


@pytest.fixture(scope="module")
def provenance(dataset, as_of):
    return Provenance("7", dataset.version, as_of, finished_courses(dataset, as_of), 0.1)


@pytest.fixture(scope="module")
def rows(model, dataset, provenance):
    return score_finished(model, dataset, provenance.courses, [56])


def test_the_card_gives_the_models_data_accuracy_weights_and_atoms(tmp_path, model, rows, provenance):
    page = write_model_card(tmp_path, model, rows, provenance).read_text()
    card = json.loads((tmp_path / "model_card.json").read_text())
    expected = roc_auc_score(rows.dropout, rows.risk)
    assert card["evaluation"]["accuracy"]["56"]["auc"]["value"] == pytest.approx(expected)
    assert f"{expected:.3f}" in page
    assert provenance.data_version in page
    assert [stages[1] for stages in card["weights"].values()] == model.rules.weights(0.5).tolist()
    atom = next(atom for atom in card["evaluation"]["atoms"] if atom["name"] == "low_scores")
    assert atom["auc"]["value"] == pytest.approx(
        roc_auc_score(rows.final_low_scores, rows.forecast_low_scores)
    )


@pytest.mark.parametrize("people", [0, 5])
def test_a_card_without_enough_held_out_people_says_so(tmp_path, model, rows, provenance, people):
    assert (
        "fairness are unmeasured" in write_model_card(tmp_path, model, rows[:people], provenance).read_text()
    )


def test_a_groups_name_stays_text_and_a_blank_attribute_is_one_group(tmp_path, model, rows, provenance):
    page = write_model_card(
        tmp_path, model, rows.assign(gender="<b>x", imd_band=None), provenance
    ).read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    assert "Middle 40%" not in page


def test_a_training_node_needs_neither_matplotlib_nor_lightgbm():
    code = "import sys; sys.modules.update(matplotlib=None, lightgbm=None); import nesydrop.reports.models"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_card_opens_with_how_many_at_risk_struggle_and_who_is_missed_more(
    tmp_path, model, rows, provenance
):
    rows = rows.assign(at_risk=rows.at_risk & (rows.gender == "M"))
    page = write_model_card(tmp_path, model, rows, provenance).read_text()
    verdict = " ".join(page.partition("<h2>")[0].split())
    assert "has not judged" in verdict
    assert f"{round(100 * rows.dropout[rows.at_risk].mean())} in 100</strong> go on to fail" in verdict
    assert "gender, women (100%)" in verdict
