import platform
import shutil
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.pipeline import retraining
from nesydrop.pipeline.audit import audit_log
from nesydrop.pipeline.cohort_night import publish_cohort
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.nights import plan_night
from nesydrop.pipeline.promotion import (
    ApprovalNeeded,
    ChallengerRefused,
    NoChampion,
    decline,
    gate,
    promote,
    rollback,
    serving_version,
)
from nesydrop.pipeline.retraining import check_training, train
from nesydrop.pipeline.whole_night import learn_if_due, score_night
from nesydrop.services.mlflow.registry import Origin, as_tags
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports, with_settings

A_YEAR_BEFORE = date(2023, 12, 10)
"""2023J is running, and only 2022J has finished."""


@pytest.fixture(scope="module")
def shuffled_drop(tmp_path_factory, drop):
    folder = shutil.copytree(drop, tmp_path_factory.mktemp("shuffled") / "drop")
    students = pd.read_csv(folder / "studentInfo.csv", dtype=str)
    finished = students.code_presentation != "2024J"
    students.loc[finished, "final_result"] = np.random.default_rng(0).permutation(
        students.final_result[finished].to_numpy()
    )
    students.to_csv(folder / "studentInfo.csv", index=False)
    return folder


def test_a_first_model_trained_on_shuffled_labels_is_refused_and_the_starter_serves(
    workspace, shuffled_drop, as_of
):
    ingest(workspace, shuffled_drop, as_of)
    learn_if_due(workspace, as_of)
    assert workspace.registry.champion().is_starter
    tags = workspace.tracking.client.get_model_version("nesydrop", "1").tags
    assert tags["gate"] == "refused"
    assert "under the floor" in tags["verdict"]
    assert check_training(workspace, as_of)["action"] == "skip"
    assert check_training(with_settings(workspace, promotion={"min_auc": 0.6}), as_of)["action"] == "gate"


def test_a_challenger_trained_on_shuffled_labels_is_refused_on_the_true_ones(served, as_of, monkeypatch):
    from nesydrop.cohorts import examples

    true = examples.dropout
    shutil.rmtree(served.cache("graphs"))
    with monkeypatch.context() as fault:
        fault.setattr(examples, "dropout", lambda rows: np.random.default_rng(0).permutation(true(rows)))
        train(served, as_of, force=True)
    shutil.rmtree(served.cache("held_out"))
    with pytest.raises(ChallengerRefused, match="worse than the champion's"):
        promote(served)
    assert served.registry.champion().number == 1
    assert served.registry.version(2).verdict.against == 1


def test_approval_promotion_and_a_rollback_that_restores_the_scores_exactly(served, tmp_path):
    first = {
        name: (served.root / "first" / name).read_bytes() for name in ("scores.csv", "interventions.csv")
    }
    assert check_training(served, FIRST_NIGHT)["action"] == "skip"

    served = with_settings(
        served, model={"seed": 7}, promotion={"auc_tolerance": 0.1, "needs_approval": True}
    )
    assert check_training(served, FIRST_NIGHT)["action"] == "train"
    learn_if_due(served, FIRST_NIGHT)
    assert gate(served, 2)["passed"]
    assert served.registry.champion().number == 1
    assert check_training(served, FIRST_NIGHT)["action"] == "gate"
    decline(served, 2)
    assert check_training(served, FIRST_NIGHT)["action"] == "skip"
    with pytest.raises(NesyDropError, match="never served"):
        rollback(served, to=2)

    planned_before = plan_night(served, FIRST_NIGHT)
    assert promote(served)["champion"] == 2
    publish_cohort(served, planned_before, COHORTS[0])
    assert latest_exports(served.store, tmp_path)[COHORTS[0]]["model_version"] == 1
    score_night(served, FIRST_NIGHT, tmp_path / "second")
    risks = [
        pd.read_csv(folder / "scores.csv").risk for folder in (served.root / "first", tmp_path / "second")
    ]
    assert (risks[0] - risks[1]).abs().max() > 0.01

    assert rollback(served)["champion"] == 1
    assert check_training(served, FIRST_NIGHT)["action"] == "skip"
    score_night(served, FIRST_NIGHT, tmp_path / "third")
    assert {name: (tmp_path / "third" / name).read_bytes() for name in first} == first
    nearly_the_same = with_settings(served, model={"seed": 8})
    assert "was rolled back" in check_training(nearly_the_same, FIRST_NIGHT)["reason"]


@pytest.fixture
def challenged(served):
    """Version 2 has other settings and version 1's weights, so it passes the gate and costs no training."""
    served, first = with_settings(served, model={"seed": 7}), served.registry.champion()
    dataset = dataset_for(served, FIRST_NIGHT)
    key = retraining._key(served, dataset, retraining.training_courses(dataset, FIRST_NIGHT))
    tags = as_tags(format="1", **first.model_dump(include=set(Origin.model_fields)) | {"training_key": key})
    served.tracking.client.create_model_version("nesydrop", f"runs:/{first.run_id}/model", first.run_id, tags)
    return served


def test_approval_switched_on_during_a_run_stops_its_promotion(challenged):
    with_settings(challenged, promotion={"needs_approval": True})
    with pytest.raises(ApprovalNeeded, match="nesydrop promote 2"):
        promote(challenged, 2, unattended=True)
    assert challenged.registry.champion().number == 1


def test_a_persons_no_is_never_lost_and_each_decision_is_in_the_audit_log(challenged):
    decline(challenged.used_by("first"), 2)
    with pytest.raises(ApprovalNeeded, match="was declined"):
        promote(challenged, 2, unattended=True)
    promote(challenged.used_by("second"), 2)
    with pytest.raises(NesyDropError, match="nesydrop rollback"):
        decline(challenged, 2)
    rollback(challenged)

    log = audit_log(challenged)
    assert [(entry["action"], entry["detail"]) for entry in log] == [
        ("promotion", "Version 1 in place of none, automatically."),
        ("decline", "Version 2."),
        ("promotion", "Version 2 in place of version 1, by approval."),
        ("rollback", "Version 1 in place of version 2."),
    ]
    assert [entry["who"].split()[0] for entry in log[1:3]] == ["first", "second"]
    assert platform.node() in log[3]["who"]
    assert timedelta(0) < datetime.now(UTC) - datetime.fromisoformat(log[3]["time"]) < timedelta(hours=1)


def test_a_rollback_outlasts_an_old_cohort_leaving_the_drop(challenged, drop, tmp_path):
    promote(challenged)
    rollback(challenged)
    fewer = shutil.copytree(drop, tmp_path / "fewer")
    assessments = pd.read_csv(fewer / "assessments.csv", dtype=str)
    old = "code_module == 'AAA' and code_presentation == '2022J'"
    for path in fewer.glob("*.csv"):
        rows = pd.read_csv(path, dtype=str)
        gone = (
            rows.eval(old)
            if "code_module" in rows
            else rows.id_assessment.isin(assessments.query(old).id_assessment)
        )
        rows[~gone].to_csv(path, index=False)
    ingest(challenged.used_by("third"), fewer, FIRST_NIGHT, override="AAA_2022J is too old to keep")
    check = check_training(challenged, FIRST_NIGHT)
    assert (check["action"], check["model_version"]) == ("skip", 2)
    last = audit_log(challenged)[-1]
    assert (last["action"], last["who"]) == ("override", "third in Airflow")
    assert "AAA_2022J is too old to keep" in last["detail"]


def test_a_backfill_gets_a_model_without_later_outcomes_and_leaves_the_champion(served, as_of):
    dataset = dataset_for(served, A_YEAR_BEFORE)
    assert serving_version(served, date(2024, 10, 15), dataset).number == 1
    with pytest.raises(NoChampion, match="learned from outcomes not yet known on 2023-12-10"):
        plan_night(served, A_YEAR_BEFORE)

    learn_if_due(served, A_YEAR_BEFORE)
    backfill = served.registry.version(plan_night(served, A_YEAR_BEFORE)["model_version"])
    assert backfill.cohorts == ("AAA_2022J", "BBB_2022J")
    assert backfill.verdict.against is None
    assert served.registry.champion().number == serving_version(served, as_of, dataset).number == 1
    assert [check_training(served, day)["action"] for day in (A_YEAR_BEFORE, as_of)] == ["skip", "skip"]


def test_a_backfill_from_before_any_outcome_gets_the_starter_and_leaves_the_champion(served):
    learn_if_due(served, night := date(2022, 12, 1))
    assert serving_version(served, night, dataset_for(served, night)).is_starter
    assert served.registry.champion().number == 1


def test_training_logs_its_settings_curves_metrics_and_data_version(served):
    version, client = served.registry.champion(), served.tracking.client
    run = client.get_run(version.run_id)
    assert run.info.status == "FINISHED"
    assert run.data.params["model.steps"] == "60"
    assert run.data.params["data_version"] == dataset_for(served, FIRST_NIGHT).version
    assert run.info.run_name == "version 1"
    assert [each.dataset.digest for each in run.inputs.dataset_inputs] == [version.data_version]
    assert "model_development" in client.get_experiment(run.info.experiment_id).tags["mlflow.experimentKind"]
    by_day = client.get_metric_history(version.run_id, "auc_by_day")
    assert sorted(point.step for point in by_day) == [84, 168]
    assert run.data.metrics["held_out_auc"] == pytest.approx(np.mean([point.value for point in by_day]))
    assert any("loss" in name for name in run.data.metrics)
    assert {"card", "model", "params.yaml"} <= {item.path for item in client.list_artifacts(version.run_id)}
