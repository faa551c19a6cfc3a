import json
import shutil
from datetime import date

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from nesydrop.cli.main import app
from nesydrop.errors import NesyDropError
from nesydrop.evaluation.backtest.run import Backtest
from nesydrop.tables.simulation import simulate

ENROLMENT = ["code_module", "code_presentation", "id_student"]


@pytest.fixture(scope="module")
def drop(tmp_path_factory):
    """Smaller than the shared one, because these tests train six models."""
    folder = tmp_path_factory.mktemp("drop")
    simulate(
        folder,
        students=70,
        resources=15,
        presentations=2,
        as_of=date(2024, 9, 1),
        latest_start=date(2023, 10, 1),
    )
    return folder


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "params.yaml").write_text("model: {steps: 5}\n")
    return folder


@pytest.fixture(scope="module")
def backtest(root, drop):
    def run(out, *options, drop=drop, days="14,84"):
        arguments = ["backtest", "--test", "2023J", "--days", days, "--out", str(root / out), *options]
        arguments += ["--drop", str(drop)] if drop else []
        CliRunner().invoke(app, arguments, env={"NESYDROP_WORKSPACE": str(root)}, catch_exceptions=False)
        return pd.read_csv(root / out)

    return run


@pytest.fixture(scope="module")
def predictions(backtest):
    return backtest("full.csv", "--leave-modules-out", "--marking-days", "3")


@pytest.fixture(scope="module")
def enrolments(drop):
    rows = pd.read_csv(drop / "studentInfo.csv").merge(pd.read_csv(drop / "studentRegistration.csv"))
    return rows[rows.code_presentation == "2023J"]


def test_predictions_hold_exactly_the_students_enrolled_on_each_day(predictions, enrolments):
    assert list(predictions) == [*ENROLMENT, "day", "risk", "priority_score"]
    for day in (14, 84):
        due = enrolments[~(enrolments.date_registration > day) & ~(enrolments.date_unregistration <= day)]
        scored = predictions[predictions.day == day]
        assert sorted(scored[ENROLMENT].to_numpy().tolist()) == sorted(due[ENROLMENT].to_numpy().tolist())


def test_the_report_and_its_figures_agree_with_the_predictions(root, predictions, enrolments):
    figures = json.loads((root / "full-report.json").read_text())
    rows = predictions[predictions.day == 84].merge(enrolments)
    expected = roc_auc_score(rows.final_result.isin(["Fail", "Withdrawn"]), rows.risk)
    assert figures["models"]["model"]["accuracy"]["84"]["auc"]["value"] == pytest.approx(expected)
    assert f"{expected:.3f}" in (root / "full-report.html").read_text()
    means = {name: model["accuracy"]["mean"]["auc"]["value"] for name, model in figures["models"].items()}
    assert list(means) == ["model", "trees", "logistic", "paper", "inactivity"]
    assert min(means["trees"], means["logistic"], means["inactivity"]) > 0.55
    assert figures["models"]["trees"]["lead"]["auc"]["value"] == pytest.approx(
        means["model"] - means["trees"]
    )
    assert list(figures["modules_left_out"]) == ["AAA", "BBB"]
    assert figures["settings"]["cohorts"]["marking_days"] == 3


def test_the_test_outcomes_do_not_reach_the_predictions(tmp_path, root, drop, backtest, predictions):
    blanked = shutil.copytree(drop, tmp_path / "drop")
    info = pd.read_csv(blanked / "studentInfo.csv")
    info.loc[(info.code_presentation == "2023J") & (info.final_result != "Withdrawn"), "final_result"] = None
    info.to_csv(blanked / "studentInfo.csv", index=False)
    pd.testing.assert_frame_equal(backtest("blank.csv", "--marking-days", "3", drop=blanked), predictions)
    assert not (root / "blank-report.html").exists()


def test_predictions_are_written_before_the_comparisons_and_beside_no_older_report(
    root, backtest, monkeypatch
):
    def run_out_of_memory(*_, **__):
        raise MemoryError

    monkeypatch.setattr(Backtest, "compare", run_out_of_memory)
    (root / "early-report.html").write_text("Of other predictions")
    with pytest.raises(MemoryError):
        backtest("early.csv")
    assert set(pd.read_csv(root / "early.csv").day) == {14, 84}
    assert not (root / "early-report.html").exists()


@pytest.mark.parametrize(
    ("out", "changes", "message"),
    [
        ("p.csv", {"days": "14,soon"}, "whole numbers"),
        ("p.csv", {"drop": None}, "No drop has been ingested"),
        ("params.yaml/p.csv", {}, "Cannot write"),
    ],
)
def test_a_mistake_is_named_before_any_training(backtest, out, changes, message):
    with pytest.raises(NesyDropError, match=message):
        backtest(out, **changes)
