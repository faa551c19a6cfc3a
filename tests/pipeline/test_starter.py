import json
from datetime import date

import pandas as pd
import pytest

from nesydrop.analysis import Analysis
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.promotion import ChallengerRefused, promote, rollback
from nesydrop.pipeline.retraining import check_training, train
from nesydrop.pipeline.whole_night import learn_if_due, run_night
from nesydrop.tables.simulation import simulate
from tests.pipeline.workspaces import FIRST_NIGHT, with_settings

START = date(2024, 10, 1)


def small_drop(folder, presentations, as_of=FIRST_NIGHT, start=START):
    simulate(folder, modules=1, students=100, presentations=presentations, as_of=as_of, latest_start=start)
    return folder


def card(workspace, number, suffix="html"):
    path = workspace.state / f"store/models/{number}/model_card.{suffix}"
    return " ".join(path.read_text().split())


def test_a_drop_with_no_finished_presentation_and_no_assessments_gives_a_list(workspace, tmp_path):
    drop = small_drop(tmp_path / "drop", 1)
    for table in ("assessments.csv", "studentAssessment.csv"):
        pd.read_csv(drop / table).head(0).to_csv(drop / table, index=False)
    run_night(workspace, drop, FIRST_NIGHT, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/interventions.csv").raised.any()
    assert workspace.registry.champion().is_starter
    assert "This is the starter model" in card(workspace, 1)
    assert check_training(workspace, FIRST_NIGHT)["action"] == "skip"
    assert check_training(with_settings(workspace, model={"at_risk": 0.6}), FIRST_NIGHT)["action"] == "train"
    exported = pd.read_csv(tmp_path / "out/scores.csv").risk
    assert Analysis(drop, FIRST_NIGHT).score("AAA_2024J").risk.tolist() == pytest.approx(exported, abs=1e-4)


def test_where_one_past_course_gives_the_gate_too_few_the_starter_serves_once_approved(workspace, tmp_path):
    workspace = with_settings(workspace, model={"holdout_share": 0.05}, promotion={"needs_approval": True})
    ingest(workspace, small_drop(tmp_path / "drop", 2), FIRST_NIGHT)
    learn_if_due(workspace, FIRST_NIGHT)
    assert "Do not use this version" in card(workspace, 1)
    assert workspace.registry.champion() is None
    promote(workspace)
    assert workspace.registry.champion().is_starter
    assert check_training(workspace, FIRST_NIGHT)["action"] == "skip"


def test_a_first_model_passes_against_the_starter_and_can_be_rolled_back_to_it(served):
    gate = json.loads(card(served, 1, "json"))["gate"]
    assert (gate["passed"], gate["rival"]) == (True, "the starter")
    assert f"{gate['figures']['rival']['auc']['value']:.3f}" in card(served, 1)
    assert rollback(served)["champion"] == 2
    assert served.registry.load(served.registry.champion()).starter
    assert (
        "was rolled back" in check_training(with_settings(served, model={"seed": 8}), FIRST_NIGHT)["reason"]
    )
    with pytest.raises(NesyDropError, match="first champion"):
        rollback(served)
    rollback(served, to=1)
    with pytest.raises(ChallengerRefused, match="rollback --to 2"):
        promote(served, 2)


def test_before_the_starters_last_outcome_there_is_nothing_to_learn_from(workspace, tmp_path):
    night = date(2014, 12, 9)
    ingest(workspace, small_drop(tmp_path / "drop", 1, night, date(2014, 10, 1)), night)
    assert check_training(workspace, night)["action"] == "skip"
    with pytest.raises(NesyDropError, match="No presentation had ended"):
        train(workspace, night)
