"""One simulated university: a champion trained on 2022J scored 2023J, whose results are now in."""

import shutil
from datetime import timedelta

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from nesydrop.cli.main import app
from nesydrop.model.scoring import score_cohort
from nesydrop.pipeline.exports import cohort_prefix, point_to, scores_prefix
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.monitor import monitor
from nesydrop.pipeline.promotion import promote
from nesydrop.pipeline.retraining import train
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.reports.csv_files import csv_bytes

WEEK = timedelta(weeks=1)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, drop, as_of):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "params.yaml").write_text("model: {steps: 60}\n")
    workspace = init_workspace(folder)
    ingest(workspace, str(drop), as_of)
    train(workspace, "2023-10-01")
    promote(workspace)
    return workspace


@pytest.fixture(autouse=True)
def _nothing_published(workspace):
    workspace.store.delete("exports")
    workspace.store.delete("monitor")


@pytest.fixture
def published(workspace, dataset):
    def night(name, change=lambda risk: risk):
        course, model = dataset.course(name), workspace.registry.load(workspace.registry.champion())
        rows = score_cohort(model, dataset.cohort(name), 112).frame()
        rows["risk"] = change(rows.risk)
        prefix, path = cohort_prefix(name), f"{course.date_of(112)}/edition"
        workspace.store.write(f"{scores_prefix(prefix)}/{path}/scores.csv", csv_bytes(rows))
        workspace.store.write_json(f"{prefix}/{path}/manifest.json", {"cohort": name})
        point_to(workspace.store, prefix, path)
        return rows.merge(dataset.students(name))

    return night


def test_an_ordinary_week_raises_nothing_and_measures_what_was_published(workspace, published, as_of):
    rows = published("AAA_2023J")
    found = monitor(workspace, as_of)
    assert (found.alerts, found.retrain) == ((), False)
    expected = roc_auc_score(rows.final_result.isin(["Fail", "Withdrawn"]), rows.risk)
    (accuracy,) = workspace.store.read_json(f"monitor/{as_of}/review.json")["accuracy"]
    assert accuracy["figures"]["auc"]["value"] == pytest.approx(expected)
    page = workspace.store.read(f"monitor/{as_of}/report.html").decode()
    assert f"{expected:.3f}" in page
    struggled = rows.final_result[rows.at_risk].isin(["Fail", "Withdrawn"]).mean()
    assert page.index("The lists can be used.") < page.index(
        f"<strong>{round(100 * struggled)} in 100</strong> go on"
    )


def test_poor_published_scores_alert_once_and_ask_for_retraining(workspace, published, as_of):
    published("AAA_2023J", lambda risk: 1 - risk)
    first, again, later = (monitor(workspace, night) for night in (as_of - WEEK, as_of - WEEK, as_of))
    assert first.alerts[0].startswith("AAA_2023J. Published scores had an AUC of")
    assert first.retrain
    assert again == first
    assert (later.alerts, later.continuing) == ((), first.alerts)


def test_scores_are_not_judged_before_their_course_has_ended(workspace, published):
    published("AAA_2023J", lambda risk: 1 - risk)
    monitor(workspace, "2024-03-01")
    assert workspace.store.read_json("monitor/2024-03-01/review.json")["accuracy"] == []


def test_halved_clicks_alert_for_that_cohort_alone_and_ask_for_no_retraining(
    tmp_path, workspace, drop, as_of
):
    halved, night = shutil.copytree(drop, tmp_path / "drop"), as_of - 2 * WEEK
    clicks = pd.read_csv(halved / "studentVle.csv")
    hit = (clicks.code_module == "BBB") & (clicks.code_presentation == "2024J")
    clicks.loc[hit, "sum_click"] = (clicks.sum_click[hit] + 1) // 2
    clicks.to_csv(halved / "studentVle.csv", index=False)
    ingest(workspace, str(halved), night, override="The monitor has to find this by itself.")
    result = CliRunner().invoke(
        app, ["monitor", "--as-of", str(night)], env={"NESYDROP_WORKSPACE": str(workspace.root)}
    )
    assert result.exit_code == 1
    assert "Alert: BBB_2024J. Clicks on an active day" in result.stdout
    assert result.stdout.startswith("Check students' records before relying on the list for BBB_2024J.")
    assert "The data team checks the export" in result.stdout
    assert "AAA" not in result.stdout
    assert "Retraining cannot mend" in result.stdout
