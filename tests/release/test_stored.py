"""What 0.1.0 stored opens whole."""

import json

import mlflow
import pandas as pd

from nesydrop.reports.csv_files import read_csv

LAST_NIGHT, NEXT_NIGHT = "2014-11-25", "2014-11-26"
OPTED_OUT, CONTACTED, DISMISSED = "100159", "100163", "100192"
UNANSWERED = {"100183", "100177", "100176", "100166", "100164"}
"""Those whom AAA raised on the two nights, and nobody contacted."""


def exported(workspace):
    files = sorted((workspace.state / "store/exports").glob(f"*/{LAST_NIGHT}/*/scores.csv"))
    return pd.concat(map(read_csv, files)).set_index(["code_module", "id_student"]).risk.sort_index()


def test_its_settings_data_version_champion_and_last_night_open(released, nesydrop):
    status = json.loads(nesydrop(released.root, "status", "--json")[1])
    assert (status["champion"], status["night"]["as_of"]) == (1, LAST_NIGHT)
    assert released.settings.caseload.capacity == 4
    dataset = released.versions.open(status["data"]["data_version"])
    cohorts = [dataset.cohort(course.name) for course in dataset.courses]
    assert [len(cohort.student_info) for cohort in cohorts] == [50] * 6
    assert [cohort.student_vle.sum_click.sum() for cohort in cohorts] == [
        dataset.entry(course.name).clicks for course in dataset.courses
    ]


def test_its_model_loads_as_a_pyfunc_and_gives_nearly_its_risks(released, released_drop, monkeypatch):
    before = exported(released)
    assert released.registry.champion().number == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", released.tracking_uri)
    model = mlflow.pyfunc.load_model("models:/nesydrop@champion")
    risks = model.predict(pd.DataFrame({"drop": [str(released_drop)], "as_of": [LAST_NIGHT]}))
    now = risks.set_index(["code_module", "id_student"]).risk.sort_index()
    assert now.index.equals(before.index)
    # A late joiner's clock now starts when they join, which moves their risk and their classmates' ranks.
    assert (now - before).abs().median() < 0.002
    assert now.corr(before) > 0.995


def test_a_night_of_its_is_reproduced_and_explained(released, nesydrop):
    status, printed = nesydrop(released.root, "reproduce", "AAA_2014J", CONTACTED, "--as-of", LAST_NIGHT)
    assert f"Exported risk {exported(released)['AAA', CONTACTED]:.6f}" in printed
    assert status == 0 or "nesydrop 0.1.0" in printed
    status, printed = nesydrop(released.root, "explain", "AAA_2014J", CONTACTED, "--as-of", LAST_NIGHT)
    assert (status, CONTACTED in printed) == (0, True), printed


def test_the_next_night_runs_and_honours_its_contacts_and_raises(released, released_drop, nesydrop):
    status, printed = nesydrop(released.root, "run", released_drop, "--as-of", NEXT_NIGHT, "--out", "out")
    assert status == 0, printed
    listed = read_csv(released.root / "out/interventions.csv")
    scores = read_csv(released.root / "out/scores.csv")
    assert set(scores.code_module) == {"AAA", "BBB", "CCC"}
    assert set(scores.id_student[scores.opted_out]) == {OPTED_OUT}
    assert OPTED_OUT not in set(listed.id_student)
    listed = listed[listed.code_module == "AAA"].set_index("id_student")
    assert listed.status[[CONTACTED, DISMISSED]].tolist() == ["recently_contacted", "dismissed"]
    assert listed.raised.any()
    assert not UNANSWERED & set(listed.index[listed.status == "new"])
