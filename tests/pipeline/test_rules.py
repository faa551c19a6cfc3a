"""The analyst's rules and thresholds, from params.yaml to the night's files."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.model import preset
from nesydrop.model.serialization import load_model, save_model
from nesydrop.pipeline.retraining import check_training
from nesydrop.pipeline.whole_night import run_night
from nesydrop.settings import Settings
from tests.pipeline.workspaces import with_settings


def test_a_new_rule_retrains_and_reaches_the_scores_and_the_cards(served, drop, as_of, tmp_path):
    rules = served.settings.model_dump(mode="json")["model"]["rules"]
    own = {"rules": rules | {"quiet_and_low": ["forum_silent", "low_scores"]}, "at_risk": 0.3}
    changed = with_settings(served, model=own | {"thresholds": {"low_scores": 75}})
    run_night(with_settings(changed, promotion={"auc_tolerance": 1}), drop, as_of, tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out/scores.csv").query("code_module == 'AAA'")
    assert set(scores.model_version) == {2}
    both = scores.forecast_forum_silent * scores.forecast_low_scores
    assert scores.rule_quiet_and_low.corr(both) == pytest.approx(1, abs=1e-4)
    assert scores.at_risk.equals(scores.risk >= 0.3)
    assert scores.observed_low_scores.mean() > 0.5
    # A card lists the page's rules, each as its atoms' positions and its weight.
    weight = (scores.rule_quiet_and_low / both)[both.idxmax()]
    listed = re.search(r"\[\[3, ?5\], ?([\d.]+)\]", (tmp_path / "out/AAA_2024J/report.html").read_text())
    assert float(listed[1]) == pytest.approx(weight, abs=1e-3)


def test_a_change_to_the_preset_itself_retrains(served, as_of, monkeypatch):
    assert check_training(served, as_of)["action"] == "skip"
    monkeypatch.setattr(preset, "LIVE", replace(preset.LIVE, width=32))
    assert check_training(served, as_of)["action"] == "train"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("rules: {a: [low_score]}", "a names 'low_score', but the atoms are vle_drop, "),
        ("rules: {a: []}", "a must list one atom or more"),
        ("rules: {a: [vle_drop, vle_drop]}", "each once"),
        ("rules: {a: [vle_drop, low_scores], b: [low_scores, vle_drop]}", "b has the same atoms as a"),
        ("rules: {}", "at least 1 item"),
        ("rules: {'=SUM(A1)': [vle_drop]}", "should match pattern"),
        ("thresholds: {assessment_gap: 60}", "thresholds.assessment_gap: .* less than or equal to 1"),
        ("thresholds: {low_score: 50}", "thresholds.low_score"),
        ("at_risk: 50", "model.at_risk"),
        ("preset: paper, rules: {a: [vle_drop]}", "keeps its published rules"),
    ],
)
def test_a_mistake_is_refused_when_the_settings_are_read(tmp_path, model, message):
    (tmp_path / "params.yaml").write_text(f"model: {{{model}}}")
    with pytest.raises(NesyDropError, match=message):
        Settings.read(tmp_path / "params.yaml")


def test_a_model_keeps_the_protocol_that_the_first_release_stored(model, tmp_path):
    save_model(model, tmp_path)
    stored = json.loads((tmp_path / "model.json").read_text())
    recipe = stored["preset"]["recipe"]
    recipe["hindsight"] = not recipe.pop("end_of_course")
    (tmp_path / "model.json").write_text(json.dumps(stored))
    assert load_model(tmp_path).preset.recipe.end_of_course
