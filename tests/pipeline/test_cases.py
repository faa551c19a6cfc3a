"""The ledger, the contacts and the inbox in a real store."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.evaluation.effect import Adjustment, Effect
from nesydrop.pipeline import challenger, contacts, impact
from nesydrop.pipeline.cases import LEDGER, decide_night, forget_people, stored_ledger
from nesydrop.pipeline.contacts import (
    CONTACTS,
    collect_inbox,
    opted_out_now,
    record_contacts,
    stored_contacts,
)
from nesydrop.pipeline.impact import report_impact
from nesydrop.pipeline.retraining import train
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.csv_files import read_csv
from nesydrop.settings import Settings
from tests.interventions.service import student
from tests.pipeline.workspaces import FIRST_NIGHT

HEADER = "code_module,code_presentation,id_student,date,outcome,staff,note,record_id\n"


@pytest.fixture
def office(tmp_path):
    return Workspace(tmp_path, Settings().changed("caseload", capacity=3))


@pytest.fixture(scope="module")
def people(dataset):
    return dataset.students("AAA_2024J").id_student[:9].tolist()


@pytest.fixture
def night(office, dataset, as_of, people):
    students = pd.DataFrame([student(person, 0.9 - n / 100, "AAA") for n, person in enumerate(people)])

    def run(later=0, at=office):
        collect_inbox(at, dataset)
        return decide_night(at, dataset, as_of + timedelta(later), students)

    return run


def file(*rows):
    return (HEADER + "".join(f"AAA,2024J,{row}\n" for row in rows)).encode()


def test_tonights_run_honours_the_inbox_and_keeps_and_reports_only_faulty_files(office, night, people):
    night()
    store, today = office.store, office.today
    store.write("inbox/ann/contacts.csv", file(f"{people[0]},{today + timedelta(1)},contacted,Ann,Rang,r1"))
    store.write("inbox/bo.csv", file(f"{people[1]},{today},phoned", f"{people[2]},{today},opted_out,,,r2"))
    store.write("inbox/photo.xlsx", b"\x89PNG")
    store.write("inbox/~$bo.csv", b"lock")
    for decisions in (night(), night()):
        assert decisions.rows.status.tolist()[:3] == ["recently_contacted", "new", "over_capacity"]
        assert decisions.opted_out == {people[2]}
        assert set(decisions.contacts.record_id) == {"r1", "r2"}
    assert stored_contacts(store)[["staff", "note"]].to_numpy().tolist() == [["Ann", "Rang"], ["", ""]]
    assert [entry.key for entry in store.list("inbox")] == [
        "inbox/.keep",
        "inbox/ann/.keep",
        "inbox/bo.csv",
        "inbox/photo.xlsx",
        "inbox/~$bo.csv",
    ]
    *faults, _ = store.read_json(store.list("alerts")[0].key)["detail"].splitlines()
    assert [fault.split(" ")[0] for fault in faults] == ["inbox/bo.csv,", "inbox/photo.xlsx"]
    assert "row 2: the outcome must be" in faults[0]


@pytest.mark.parametrize("loss", ["the file", "the folder", "an old copy"])
def test_no_night_runs_without_the_opt_outs_until_they_are_handed_in_again(
    office, night, people, dataset, loss, monkeypatch, tmp_path
):
    store = office.store
    store.write("inbox/a.csv", file(f"{people[0]},2024-12-01,contacted"))
    night()
    old = store.read(CONTACTS)
    store.write("inbox/b.csv", file(f"{people[1]},2024-12-01,opted_out"))
    night().contacts.to_csv(copy := tmp_path / "contacts.csv", index=False)
    store.delete("caseload") if loss == "the folder" else store.remove([CONTACTS])
    if loss == "an old copy":
        store.write(CONTACTS, old)

    monkeypatch.setattr(contacts, "dataset_for", lambda *_: dataset)
    for step in (lambda: night(1), lambda: opted_out_now(store), lambda: record_contacts(office, copy)):
        with pytest.raises(NesyDropError, match=r"of the 2 records .* --rebuild"):
            step()
    record_contacts(office, copy, rebuild=True)
    assert night(1).opted_out == {people[1]}


@pytest.mark.parametrize("on_s3", [False, True])
def test_nights_run_together_open_one_case_for_each_person(office, night, on_s3, request, monkeypatch):
    if on_s3:
        monkeypatch.setenv("NESYDROP_STORE", request.getfixturevalue("bucket"))
    offices = [Workspace(office.root, office.settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        shown = pd.concat(decisions.rows for decisions in threads.map(night, [0, 0, 1, 1], offices))
    cases = stored_ledger(office.store).cases()
    assert cases.id_student.is_unique
    assert set(shown.case_id[shown.open]) == set(cases.case_id)


def test_a_misspelt_capacity_stops_the_night_before_it_decides(office, night):
    with pytest.raises(NesyDropError, match="Did you mean AAA"):
        night(at=Workspace(office.root, Settings().changed("caseload", capacities={"aaa": 1})))
    assert office.store.read(LEDGER) is None


def test_a_person_can_be_forgotten_and_the_next_night_runs(office, night, people):
    office.store.write("inbox/a.csv", file(f"{people[0]},2024-12-01,no_reply"))
    night()
    forget_people(office.store, {people[0]})
    assert stored_contacts(office.store).empty
    assert stored_ledger(office.store).history.id_student.tolist() == people[1:3]
    assert night(1).rows.open.sum() == 5


def test_the_service_report_is_published_and_only_out_gets_the_cases(served):
    out = served.root / "first"
    before = read_csv(out / "interventions.csv")
    assert report_impact(served, FIRST_NIGHT, out)["cases"] == before.open.sum()
    assert set(read_csv(out / "cases.csv").case_id) == set(before.case_id[before.open])
    assert (out / "scores.csv").exists()
    assert (out / "report.html").stat().st_mode & 0o077 == 0
    assert len(served.store.list("impact")) == 2
    figures = served.store.read_json(f"impact/{FIRST_NIGHT}/impact.json")
    assert figures["queues"]["tutor"]["total"]["opened"] == before.raised.sum() > 0


def test_training_and_the_gate_see_results_without_help(served, dataset, monkeypatch):
    everyone = {
        course.name: frozenset(dataset.students(course.name).id_student) for course in dataset.courses
    }
    monkeypatch.setattr(impact, "adjust_for_help", lambda *_: Adjustment(Effect(1, 1, 1), "trial", everyone))
    champion = served.registry.champion()
    assert challenger.held_out_rows(served, served.registry.folder(champion), champion, 0.5).dropout.all()

    def stop(data, courses, *_):
        raise NesyDropError(f"Learning from {set(data.students(courses[0].name).final_result)}")

    monkeypatch.setattr(challenger, "train_on_courses", stop)
    with pytest.raises(NesyDropError, match=r"from \{'Fail'\}"):
        train(served, FIRST_NIGHT, force=True)
