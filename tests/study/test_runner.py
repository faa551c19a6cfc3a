"""The miniature, through the command, on the simulated university."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from nesydrop.cli.main import app
from nesydrop.errors import NesyDropError
from nesydrop.model.serialization import load_model
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.study.data import StudyData
from nesydrop.study.design import Design
from nesydrop.study.experiments.catalogue import EXPERIMENTS
from nesydrop.study.runner import Study


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "params.yaml").write_text("model: {steps: 50}")
    return init_workspace(folder)


@pytest.fixture(scope="module")
def command(workspace):
    def invoke(*arguments):
        environment = {"NESYDROP_WORKSPACE": str(workspace.root)}
        return CliRunner().invoke(
            app, ["study", *map(str, arguments)], env=environment, catch_exceptions=False
        )

    return invoke


@pytest.fixture(scope="module")
def out(workspace, command, drop):
    folder = workspace.root / "out"
    assert "paper: test AUC" in command("--out", folder, "--drop", drop, "--miniature").output
    return folder


@pytest.fixture(scope="module")
def results(out):
    return json.loads((out / "results.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def copy(out, dataset, workspace, tmp_path):
    data = StudyData(dataset, workspace.settings)
    return Study(data, Design.miniature(), shutil.copytree(out, tmp_path / "out"), workspace.tracking)


def folder_of(out, model):
    return next((out / "pieces/models" / model).glob("*/"))


def on_test(out, model):
    return pd.read_parquet(folder_of(out, model) / "predictions.parquet").query("role == 'test'")


def made_at(out):
    return {path.parts[-3]: path.stat().st_mtime_ns for path in out.glob("pieces/*/*/*/result.json")}


@pytest.mark.parametrize("preset", ["paper", "live"])
def test_the_headline_is_the_mean_over_seeds_on_the_test_cohort(out, results, preset):
    seeds = [on_test(out, f"{preset}_{number}") for number in (1, 2)]
    aucs = [roc_auc_score(rows.dropout, rows.logit) for rows in seeds]
    assert aucs[0] != aucs[1]
    assert results["test"][preset]["auc"] == pytest.approx(np.mean(aucs))
    assert results["test"][preset]["spread"]["auc"] == pytest.approx(np.std(aucs, ddof=1))
    assert results["test"][preset]["auc"] > 0.85
    assert results["test"][preset]["macro_f1"] > 0.75


def test_the_report_has_every_experiment_and_says_what_it_is_not(out, results):
    page = (out / "report.html").read_text("utf-8")
    assert all(f'<h2 id="{experiment.name}">' in page for experiment in EXPERIMENTS)
    assert "not OULAD" in page
    assert "This is the miniature" in page
    assert all(row["ours"] is not None and row["printed"] is not None for row in results["comparison"])


def test_the_report_names_no_student(out, data):
    page = (out / "report.html").read_text("utf-8")
    people = pd.concat(data.dataset.students(name).id_student for name in data.roles)
    assert '"S00' in page
    assert not [person for person in people if f'"{person}"' in page or f"tudent {person}" in page]


def test_every_baseline_learns(results):
    models = results["experiments"]["baselines"]["models"]
    assert len(models) == 7
    assert min(setting["auc"] for settings in models.values() for setting in settings.values()) > 0.75


def test_faithfulness_is_the_auc_lost_by_removing_a_rule(out, results):
    lost = []
    for name in ("paper_1", "paper_2"):
        rows, weights = on_test(out, name), load_model(folder_of(out, name)).rules.weights(1)
        second = weights[1].item() * rows.forecast_login_inactive * rows.forecast_forum_silent
        lost.append(
            roc_auc_score(rows.dropout, rows.logit) - roc_auc_score(rows.dropout, rows.logit - second)
        )
    rule = results["experiments"]["rules"]["rules"]["inactive_and_silent"]
    assert rule["faithfulness"] == pytest.approx(np.mean(lost), abs=5e-4)


def test_uniform_weights_stay_uniform_while_the_bias_learns(out):
    rules = load_model(folder_of(out, "uniform_weights")).rules
    assert rules.weights(1).tolist() == [0.5] * 8
    assert rules.bias(1).item() != 0


def test_everyone_at_risk_is_searched_and_routed(out, results):
    at_risk = (pd.read_parquet(folder_of(out, "paper_1") / "predictions.parquet").logit >= 0).sum()
    experiments = results["experiments"]
    routed = sum(sum(counts.values()) for counts in experiments["interventions"]["counts"].values())
    assert experiments["counterfactuals"]["students"] == routed == at_risk
    assert experiments["shap"]["students"] == experiments["lime"]["students"] == 800


def test_each_result_is_one_mlflow_run(workspace, results):
    client = workspace.tracking.client
    runs = client.search_runs([client.get_experiment_by_name("nesydrop-study").experiment_id])
    by_name = {run.info.run_name: run for run in reversed(runs)}
    assert set(by_name) == set(results["seconds"])
    assert by_name["experiments/accuracy"].data.metrics["test.auc"] == results["test"]["paper"]["auc"]
    assert len(client.get_metric_history(by_name["models/paper_1"].info.run_id, "validation_auc")) == 10


def test_an_interrupted_study_redoes_only_what_is_missing(copy, results):
    for name in ("models/no_graph", "experiments/ablations"):
        shutil.rmtree(copy.out / "pieces" / name)
    before = made_at(copy.out)
    resumed = copy.run()
    assert before.items() < made_at(copy.out).items()
    ours, first = (each["experiments"]["ablations"]["ablated"]["no_graph"] for each in (resumed, results))
    assert ours["auc"] == pytest.approx(first["auc"])


def test_one_experiment_runs_alone_and_stale_ones_leave_the_report(copy):
    before = made_at(copy.out)
    changed = replace(copy, design=replace(copy.design, paper=replace(copy.design.paper, width=16)))
    results = changed.run(["rules"])
    remade = {name for name, moment in made_at(copy.out).items() if moment != before[name]}
    assert remade == {"paper_1", "paper_2", "rules"}
    assert list(results["experiments"]) == ["rules"]
    assert "Not run yet: data," in (copy.out / "report.html").read_text("utf-8")


def test_an_unknown_experiment_is_refused_with_the_choices(copy):
    with pytest.raises(NesyDropError, match=r"no experiment table7.*baselines"):
        copy.run(["table7"])


def test_a_second_study_in_the_same_folder_is_refused(copy):
    with FileLock(copy.out / "pieces/lock"), pytest.raises(NesyDropError, match="Another study"):
        copy.run()


def test_without_a_drop_or_a_data_version_it_says_to_ingest_one(command, tmp_path):
    with pytest.raises(NesyDropError, match="ingest"):
        command("--out", tmp_path)
