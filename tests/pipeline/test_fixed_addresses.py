"""What is published at fixed addresses, and that an opt-out reaches all that tutors can read."""

import json
import re
import shutil
from datetime import timedelta
from io import BytesIO

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.cohort_night import publish_cohorts
from nesydrop.pipeline.contacts import collect_inbox
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.nights import NothingToScore, finish_night, plan_night
from nesydrop.pipeline.retention import expire
from nesydrop.pipeline.whole_night import run_night, score_night
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.tutors.report import tutor_folder
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports, naming, with_settings

TUTORS = ["ann", "../../exports", "Zoë O'Neill <b>"]


def published(workspace, name):
    return read_csv(BytesIO(workspace.store.read(f"latest/{name}")))


def first_listed(workspace):
    return read_csv(workspace.root / "first/interventions.csv").iloc[0]


def opt_out(workspace, row):
    header = "code_module,code_presentation,id_student,date,outcome"
    line = f"{row.code_module},{row.code_presentation},{row.id_student},{FIRST_NIGHT},opted_out"
    workspace.store.write("inbox/contacts.csv", f"{header}\n{line}\n".encode())


def with_roster(workspace, drop, folder, as_of, tutors):
    rows = pd.read_csv(drop / "studentInfo.csv", dtype=str).query("code_presentation == '2024J'")
    roster = rows[["code_module", "code_presentation", "id_student"]].assign(
        tutor=[tutors[int(student) % len(tutors)] for student in rows.id_student],
        name="Simulated Student " + rows.id_student,
    )
    roster.to_csv(shutil.copytree(drop, folder, dirs_exist_ok=True) / "roster.csv", index=False)
    ingest(workspace, folder, as_of)
    return roster


def test_a_night_run_twice_is_at_the_fixed_address_once_and_a_backfill_leaves_it(served, as_of):
    for night in (as_of, as_of, FIRST_NIGHT - timedelta(7)):
        score_night(served, night)
    rows, cases = published(served, "interventions.csv"), published(served, "cases.csv")
    assert (set(rows.as_of), set(rows.code_module)) == ({str(as_of)}, {"AAA", "BBB"})
    assert not rows.duplicated(["code_module", "id_student"]).any()
    assert set(rows.case_id[rows.open]) == set(cases.case_id[cases.outcome == ""]) != set()
    links = re.findall(r'href="(exports/[^"]*)"', served.store.read("index.html").decode())
    assert links == [f"exports/{cohort}/latest.html" for cohort in COHORTS]
    assert all(str(as_of).encode() in served.store.read(link) for link in links)
    for resource in json.loads(served.store.read("latest/datapackage.json"))["resources"]:
        names = [field["name"] for field in resource["schema"]["fields"]]
        assert list(published(served, resource["path"])) == names


@pytest.mark.parametrize("fixture", ["served", "served_from_s3"])
def test_an_opt_out_reaches_every_edition_even_when_nothing_can_be_scored(request, fixture, tmp_path):
    served = request.getfixturevalue(fixture)
    student = first_listed(served)
    assert f"exports/{COHORTS[0]}/latest.html" in naming(served.store, student.id_student)
    opt_out(served, student)
    with pytest.raises(NesyDropError, match="does not reach"):
        score_night(served, FIRST_NIGHT + timedelta(40))
    assert naming(served.store, student.id_student) == []
    assert latest_exports(served.store, tmp_path)[COHORTS[0]]["as_of"] == str(FIRST_NIGHT)
    assert published(served, "contacts.csv").outcome.tolist() == ["opted_out"]


def test_a_night_that_scores_no_cohort_fails_in_its_plan_and_still_honours_the_inbox(
    served, as_of, monkeypatch
):
    """Airflow skips all that follows a plan with no cohort, and so would alert nobody."""

    def broken(*_):
        raise KeyError

    monkeypatch.setattr("nesydrop.pipeline.candidates.score_cohort", broken)
    opt_out(served, student := first_listed(served))
    served.store.write("inbox/photo.xlsx", b"\x89PNG")
    with pytest.raises(NesyDropError, match="- AAA_2024J: KeyError"):
        plan_night(served, as_of)
    assert naming(served.store, student.id_student) == []
    assert "photo.xlsx" in served.store.read_json(served.store.list("alerts")[-1].key)["detail"]


def test_an_opt_out_does_not_wait_for_a_sound_drop(served, as_of, tmp_path):
    opt_out(served, student := first_listed(served))
    with pytest.raises(NesyDropError):
        run_night(served, tmp_path / "no such drop", as_of)
    assert naming(served.store, student.id_student) == []


@pytest.mark.parametrize("published_first", [False, True])
def test_an_opt_out_between_planning_and_finishing_is_honoured(served, as_of, published_first):
    student, plan = first_listed(served), plan_night(served, as_of)
    if published_first:
        publish_cohorts(served, plan, COHORTS)
    opt_out(served, student)
    collect_inbox(served, served.versions.open(plan["data_version"]))
    if not published_first:
        publish_cohorts(served, plan, COHORTS)
        assert [key for key in naming(served.store, student.id_student) if str(as_of) in key] == []
    assert finish_night(served, plan)["published"] == COHORTS
    assert naming(served.store, student.id_student) == []


def test_each_tutor_has_one_page_of_their_own_students_from_the_roster_to_its_expiry(
    served, drop, as_of, tmp_path
):
    def pages():
        found = {tutor: served.store.read(f"{tutor_folder(tutor)}/report.html").decode() for tutor in TUTORS}
        return {tutor: set(re.findall(r"Simulated Student (\d+)", page)) for tutor, page in found.items()}

    roster = with_roster(served, drop, tmp_path / "drop", FIRST_NIGHT, TUTORS)
    score_night(served, FIRST_NIGHT, out := tmp_path / "out")
    enrolled = set(read_csv(out / "scores.csv").id_student)
    assert pages() == {tutor: set(rows.id_student) & enrolled for tutor, rows in roster.groupby("tutor")}
    assert len(list(out.glob("tutors/*/report.html"))) == len(served.store.list("tutors")) == len(TUTORS)
    for entry in served.store.list():
        if entry.key.endswith(("manifest.json", "scores.csv")):
            assert not re.search(rb"Simulated Student|Neill", served.store.read(entry.key)), entry.key

    # The next night one tutor has gone, one cohort is not published, and one of its students opts out.
    student = first_listed(served)
    with_roster(served, drop, tmp_path / "drop", as_of, TUTORS[:2])
    opt_out(served, student)
    own = roster.query("tutor == 'ann' and id_student in @enrolled and id_student != @student.id_student")
    records = own.groupby("code_module").head(1).assign(date=as_of, outcome="contacted", staff="ann")
    records = records.assign(record_id="record-" + records.code_module).drop(columns=["tutor", "name"])
    served.store.write("inbox/ann.csv", records.to_csv(index=False).encode())
    plan = plan_night(served, as_of)
    publish_cohorts(served, plan, COHORTS[1:])
    finish_night(served, plan)
    in_first = set(read_csv(out / "scores.csv").query("code_module == 'AAA'").id_student)
    assert pages()[TUTORS[2]] == (set(roster.id_student[roster.tutor == TUTORS[2]]) & in_first) - {
        student.id_student
    }
    assert naming(served.store, student.id_student) == []
    assert b'"received":["record-BBB"]' in served.store.read("tutors/ann/report.html")
    score_night(served, as_of)
    assert pages()[TUTORS[2]] == set()
    assert b'"received":["record-AAA","record-BBB"]' in served.store.read("tutors/ann/report.html")

    expire(with_settings(served, operations={"keep_days": 10}), "2026-01-01")
    left = {entry.key.partition("/")[0] for entry in served.store.list()}
    assert left.isdisjoint({"exports", "scores", "tutors", "index.html"})
    assert served.store.folders("caseload") == []


def test_the_end_of_term_ends_its_cases_but_a_mistaken_date_does_not(served, dataset, monkeypatch):
    monkeypatch.setattr(type(dataset), "running", lambda *_: [])
    for days, is_open in (60, True), (1, False):
        with pytest.raises(NothingToScore):
            score_night(served, FIRST_NIGHT + timedelta(days))
        assert set(published(served, "cases.csv").outcome) == {"" if is_open else "course_ended"}
        assert published(served, "interventions.csv").empty != is_open
