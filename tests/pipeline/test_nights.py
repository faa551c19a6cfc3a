import shutil
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from nesydrop.errors import NesyDropError
from nesydrop.pipeline import cohort_night
from nesydrop.pipeline.cases import LEDGER, stored_ledger
from nesydrop.pipeline.contacts import record_contacts
from nesydrop.pipeline.exports import published_dates
from nesydrop.pipeline.ingestion import DropRefused, ingest
from nesydrop.pipeline.nights import NothingToScore, finish_night, plan_night, share_out
from nesydrop.pipeline.promotion import NoChampion
from nesydrop.pipeline.trend import stored_risks
from nesydrop.pipeline.whole_night import run_night, score_night
from nesydrop.reports.csv_files import read_csv
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports

DAY = 69
"""FIRST_NIGHT, in 2024J."""


def edited(drop, folder, **edits):
    shutil.copytree(drop, folder)
    for table, edit in edits.items():
        edit(pd.read_csv(folder / f"{table}.csv")).to_csv(folder / f"{table}.csv", index=False)
    return folder


def running(rows):
    return rows.code_presentation == "2024J"


def contents(store, prefix):
    return {entry.key: store.read(entry.key) for entry in store.list(prefix)}


def test_out_holds_exactly_the_enrolled_with_contributions_that_add_up(served, drop):
    registered = pd.read_csv(drop / "studentRegistration.csv", dtype={"id_student": str})
    enrolled = registered[
        running(registered) & ~(registered.date_registration > DAY) & ~(registered.date_unregistration <= DAY)
    ]
    scores, listed = (read_csv(served.root / "first" / name) for name in ("scores.csv", "interventions.csv"))

    def keys(rows):
        return sorted(zip(rows.code_module, rows.id_student, strict=True))

    assert keys(scores) == keys(enrolled)
    assert keys(listed) == keys(scores[scores.at_risk])
    assert (scores.bias + scores.filter(like="rule_").sum(axis=1) - logit(scores.risk)).abs().max() < 1e-4
    assert 'href="AAA_2024J/report.html"' in (served.root / "first/index.html").read_text()


def test_what_lies_after_the_as_of_day_changes_no_score(served, workspace, drop, tmp_path):
    """From the drop through training to the export, in a workspace of its own."""
    assessments = pd.read_csv(drop / "assessments.csv")
    this_term = assessments.id_assessment[running(assessments)]

    def clicks(rows):
        tonight = rows[running(rows) & (rows.date == DAY)]
        later = [tonight.assign(date=day, sum_click=9) for day in range(DAY + 1, DAY + 30)]
        return pd.concat([rows[~(running(rows) & (rows.date > DAY))], *later]).sample(frac=1, random_state=0)

    def work(rows):
        here = rows.id_assessment.isin(this_term)
        rows = rows[~(here & (rows.date_submitted > DAY))]
        last = rows[here & (rows.id_assessment == rows.id_assessment[here].min())]
        module = assessments.set_index("id_assessment").code_module[last.id_assessment.iloc[0]]
        final = assessments.id_assessment[running(assessments) & (assessments.code_module == module)].max()
        return pd.concat([rows, last.assign(id_assessment=final, date_submitted=DAY + 100, score=55)])

    def leaving(rows):
        stays = running(rows) & ~(rows.date_unregistration <= DAY)
        return rows.assign(
            date_unregistration=rows.date_unregistration.mask(stays & (rows.index % 2 == 0), DAY + 1)
        )

    def results(rows):
        return rows.assign(final_result=rows.final_result.mask(running(rows), "Fail"))

    future = edited(
        drop,
        tmp_path / "future",
        studentVle=clicks,
        studentAssessment=work,
        studentRegistration=leaving,
        studentInfo=results,
    )
    run_night(workspace, future, FIRST_NIGHT, tmp_path / "out")
    for name in ("scores.csv", "interventions.csv"):
        before, after = read_csv(served.root / "first" / name), read_csv(tmp_path / "out" / name)
        assert before.data_version[0] != after.data_version[0]
        pd.testing.assert_frame_equal(
            before.drop(columns="data_version"), after.drop(columns="data_version"), check_exact=True
        )


def test_a_night_run_again_is_the_same_and_a_backfill_changes_neither_latest_nor_history(
    served, dataset, tmp_path
):
    before = {prefix: contents(served.store, prefix) for prefix in ("exports", "nights")}
    ledger = served.store.read(LEDGER)
    score_night(served, FIRST_NIGHT)
    assert {prefix: contents(served.store, prefix) for prefix in before} == before

    earlier = FIRST_NIGHT - timedelta(30)
    score_night(served, earlier)
    assert published_dates(served.store, dataset.course(COHORTS[0])) == [earlier, FIRST_NIGHT]
    assert served.store.read(LEDGER) == ledger
    for prefix in ("exports", "nights"):
        assert before[prefix].items() <= contents(served.store, prefix).items()


def test_the_next_night_remembers_who_was_raised_contacted_or_opted_out(served, as_of, tmp_path):
    first = read_csv(served.root / "first/interventions.csv")
    raised = first[first.raised].drop_duplicates("id_student")
    handed_back = raised.head(2).assign(date=FIRST_NIGHT, outcome=["contacted", "opted_out"])
    handed_back[["code_module", "code_presentation", "id_student", "date", "outcome"]].to_csv(
        tmp_path / "done.csv", index=False
    )
    assert [record_contacts(served, tmp_path / "done.csv") for _ in range(2)] == [(2, 2, []), (2, 0, [])]

    score_night(served, as_of, tmp_path / "out")
    second = read_csv(tmp_path / "out/interventions.csv")
    contacted, gone = handed_back.id_student
    assert set(second.status[second.id_student == contacted]) == {"recently_contacted"}
    assert gone not in set(second.id_student)
    assert "new" not in set(second.status[second.id_student.isin(raised.id_student)])
    assert "continuing" in set(second.status)


def test_a_broken_cohort_does_not_hold_back_the_other(served, as_of, monkeypatch, tmp_path):
    write = cohort_night.write_interventions

    def breaks_on_the_first(data, *rest):
        if data.course.name == COHORTS[0]:
            raise KeyError("a student's id")
        return write(data, *rest)

    monkeypatch.setattr(cohort_night, "write_interventions", breaks_on_the_first)
    night = score_night(served, as_of)
    assert (night["published"], night["failed"]) == ([COHORTS[1]], {COHORTS[0]: "KeyError; see the log"})
    assert [export["as_of"] for export in latest_exports(served.store, tmp_path).values()] == [
        str(FIRST_NIGHT),
        str(as_of),
    ]
    tonight = stored_ledger(served.store).cases().query(f"opened_on == '{as_of}'")
    assert set(tonight.code_module) == {"BBB"}


def test_a_cohort_that_kills_its_task_holds_back_no_other_of_that_task(served, as_of, monkeypatch):
    write, tried = cohort_night.write_interventions, []

    def dies_on_the_first(data, folder):
        tried.append(data.course.name)
        if data.course.name == COHORTS[0]:
            raise SystemExit
        write(data, folder)

    monkeypatch.setattr(cohort_night, "write_interventions", dies_on_the_first)
    plan = plan_night(served, as_of)
    for attempt in range(3):
        with pytest.raises(SystemExit):
            cohort_night.publish_cohorts(served, plan, COHORTS, resume=attempt > 0)
    assert tried == [COHORTS[0], COHORTS[1], COHORTS[0], COHORTS[0]]
    night = finish_night(served, plan)
    assert (night["published"], night["failed"]) == (COHORTS[1:], {COHORTS[0]: "its task did not finish"})


@pytest.mark.parametrize(("cohorts", "tasks"), [(0, 0), (7, 7), (2000, 16)])
def test_cohorts_are_shared_among_a_bounded_number_of_tasks(cohorts, tasks):
    shares = share_out({"cohorts": list(range(cohorts))})
    assert (len(shares), sorted(cohort for share in shares for cohort in share)) == (
        tasks,
        list(range(cohorts)),
    )


def test_the_drops_own_night_heeds_withdrawn_with_no_date_and_a_replay_does_not(
    served, drop, as_of, tmp_path
):
    listed = read_csv(served.root / "first/interventions.csv")
    gone = listed[listed.raised].iloc[0]

    def withdrawn(rows):
        chosen = (
            running(rows) & (rows.code_module == gone.code_module) & (rows.id_student == int(gone.id_student))
        )
        return rows.assign(final_result=rows.final_result.astype(object).mask(chosen, "Withdrawn"))

    changed = edited(drop, tmp_path / "drop", studentInfo=withdrawn)
    for night, is_listed in (FIRST_NIGHT, True), (as_of, False):
        ingest(served, changed, night)
        score_night(served, night, tmp_path / "out")
        rows = read_csv(tmp_path / "out/interventions.csv")
        assert (gone.id_student in set(rows.id_student[rows.code_module == gone.code_module])) == is_listed


def test_the_trend_is_scored_on_a_models_first_night_only(served, as_of, dataset, monkeypatch, tmp_path):
    monkeypatch.setattr("nesydrop.pipeline.trend.score_snapshot", lambda *_: 1 / 0)
    first = latest_exports(served.store, tmp_path)[COHORTS[0]]["summary"]["trend"]
    assert score_night(served, as_of)["published"] == COHORTS
    second = latest_exports(served.store, tmp_path)[COHORTS[0]]["summary"]["trend"]
    assert ([point["day"] for point in second], second[:-1]) == ([27, 41, 55, 62, 70], first[:-1])
    assert stored_risks(served.store, dataset.course(COHORTS[0]), "another model") == {}


def test_an_override_is_recorded_and_a_stalled_cohort_is_held_back_while_training_fails(
    served, drop, as_of, monkeypatch, tmp_path
):
    def stalled(rows):
        return rows[~(running(rows) & (rows.code_module == "AAA") & (rows.date > DAY - 7))]

    def fractions(rows):
        return rows.assign(score=rows.score / 100)

    faulty = edited(drop, tmp_path / "faulty", studentVle=stalled, studentAssessment=fractions)
    with pytest.raises(DropRefused):
        ingest(served, faulty, as_of)
    monkeypatch.setattr("nesydrop.pipeline.challenger.train_on_courses", lambda *_: 1 / 0)
    night = run_night(served, faulty, as_of, override="the marks are right")
    assert (night["published"], list(night["held_back"]), list(night["failed"])) == (
        [COHORTS[1]],
        [COHORTS[0]],
        ["training"],
    )
    validation = latest_exports(served.store, tmp_path)[COHORTS[1]]["validation"]
    assert (validation["verdict"], validation["override"]) == ("accepted by override", "the marks are right")


def test_a_night_that_cannot_be_scored_says_what_to_do(workspace, drop, as_of):
    with pytest.raises(NesyDropError, match=r"No drop has been ingested yet\. Run `nesydrop ingest"):
        score_night(workspace, as_of)
    ingest(workspace, drop, as_of)
    with pytest.raises(NoChampion, match=r"no champion yet\. Run `nesydrop train --as-of 2024-12-10`"):
        score_night(workspace, as_of)
    with pytest.raises(
        NothingToScore, match=r"No presentation is running on 2024-09-20\. The nearest is AAA_2024J"
    ):
        score_night(workspace, date(2024, 9, 20))
    with pytest.raises(NesyDropError, match=r"does not reach 2025-01-20.*Ingest a newer drop"):
        score_night(workspace, date(2025, 1, 20))


def test_a_night_needs_neither_shap_nor_lime(served, as_of, monkeypatch):
    for name in {"shap", "lime", *(name for name in sys.modules if name.startswith(("shap.", "lime.")))}:
        monkeypatch.setitem(sys.modules, name, None)
    assert score_night(served, as_of)["published"] == COHORTS


def test_what_is_published_is_what_the_plan_scored(served, as_of, tmp_path):
    plan = plan_night(served, as_of)
    path = served.store.url(f"caseload/plans/{as_of}/{plan['id']}/{COHORTS[0]}.npz")
    outputs = dict(np.load(path))
    np.savez(path, **outputs | {"forecast": np.full_like(outputs["forecast"], 0.25)})
    cohort_night.publish_cohort(served, plan, COHORTS[0])
    finish_night(served, plan, tmp_path / "out")
    assert set(read_csv(tmp_path / "out/scores.csv").forecast_vle_drop) == {0.25}


def test_day_0_is_scored(served, tmp_path):
    night = score_night(served, date(2024, 10, 1), tmp_path / "out")
    assert night["published"] == COHORTS
    assert read_csv(tmp_path / "out/scores.csv").risk.between(0, 1).all()


def test_a_backfilled_night_is_published_and_raises_nobody(served):
    before = served.store.read(LEDGER)
    plan = plan_night(served, FIRST_NIGHT + timedelta(1), is_backfill=True)
    assert cohort_night.publish_cohort(served, plan, COHORTS[0])["raised"] == 0
    assert served.store.read(LEDGER) == before


def test_a_reused_out_folder_keeps_no_list_of_a_cohort_that_is_missing_tonight(served):
    out = served.root / "first"
    plan = plan_night(served, FIRST_NIGHT + timedelta(1))
    cohort_night.publish_cohort(served, plan, COHORTS[0])
    (notes := out / COHORTS[1] / "notes.txt").write_text("A tutor's own file")
    finish_night(served, plan, out)
    assert [report.parent.name for report in out.glob("*/report.html")] == COHORTS[:1]
    assert notes.exists()
