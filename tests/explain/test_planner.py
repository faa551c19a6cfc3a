from dataclasses import astuple, replace

import numpy as np
import pytest

from benchmarks.edited_tables import risk_by_full_run
from nesydrop.explain.plans.planner import Planner
from nesydrop.model.scoring import score_cohort
from nesydrop.settings.explain import ExplainSettings


@pytest.fixture(scope="module")
def planner(scores, explain_settings):
    return Planner(scores, explain_settings)


@pytest.fixture(scope="module")
def tables(dataset):
    return dataset.cohort("AAA_2024J")


def test_risk_after_plan_agrees_with_a_full_run_on_edited_tables(tables, scores, planner, explanations):
    for student in list(explanations.students.values())[::4]:
        expected = risk_by_full_run(tables, scores, planner, student.row)
        assert student.plan.risk_after_plan == pytest.approx(expected, abs=0.01)


def test_a_completion_tick_gets_no_assumed_mark(model, tables, explain_settings):
    ticks = tables.assessments.weight.mask(tables.assessments.date < 70, 0)
    tables = replace(tables, assessments=tables.assessments.assign(weight=ticks))
    scores = score_cohort(model, tables, 30)
    later = Planner(scores, explain_settings).status_quo.snapshot
    ticked = ((later.assessments.date < 70) & (later.assessments.assessment_type == "TMA")).to_numpy()
    assert (later.work.submitted[:, ticked] < 30).any()
    assert np.isnan(later.work.score[:, ticked]).all()


def test_the_limit_is_what_on_track_students_did_in_the_last_two_weeks(tables, scores, planner):
    classmates = scores.snapshot.students.id_student[~scores.at_risk]
    clicks = tables.student_vle[tables.student_vle.date.between(57, 70)].groupby("id_student")
    did = clicks.agg({"date": "nunique", "sum_click": "sum", "id_site": "nunique"})
    expected = did.reindex(classmates, fill_value=0).quantile(0.75).astype(int)
    assert list(astuple(planner.limit)[:3]) == expected.tolist()


@pytest.mark.parametrize("percentile", [20, 75])
def test_a_plan_undoes_nothing_and_adds_nothing_past_the_limit(scores, percentile):
    planner = Planner(scores, ExplainSettings(effort_percentile=percentile))
    plans = planner.plans(np.arange(scores.measures.size))
    after, before = (
        np.array([astuple(getattr(p, name)) for p in plans]) for name in ("effort", "recent_effort")
    )
    assert (after > before).any()
    assert (after >= before).all()
    assert (after <= np.maximum(before, astuple(planner.limit))).all()


def test_a_plan_asks_only_for_what_can_still_be_done(scores, planner):
    rows = np.flatnonzero(scores.at_risk)
    events, work = planner.search(rows), scores.measures.coursework
    asked = ~np.isnan(events.submitted)
    assert (asked & work.missed[rows]).any()
    assert not (asked & (work.submitted[rows] | (work.kind == "Exam"))).any()
    for days in (events.clicks.day, events.submitted[asked]):
        assert 70 < days.min() <= days.max() <= 84
    assert events.clicks.count.min() > 0


def test_catching_up_takes_three_days_a_piece(scores, planner):
    work = scores.measures.coursework
    row = work.missed.sum(axis=1).argmax()
    days = planner.search(np.array([row])).submitted[0, ~work.submitted[row] & (work.class_deadline <= 70)]
    assert len(days) > 1
    assert sorted(days) == [70 + 3 * (k + 1) for k in range(len(days))]


def test_most_plans_bring_the_risk_down(explanations):
    plans = [student.plan for student in explanations.students.values()]
    assert np.median([plan.risk_carrying_on - plan.risk_after_plan for plan in plans]) > 0.1


def test_named_resources_are_new_to_the_student(tables, explanations):
    past = tables.student_vle[tables.student_vle.date <= 70]
    opened = set(zip(past.id_student, past.id_site, strict=True))
    named = {(s.id_student, r.id_site) for s in explanations.students.values() for r in s.plan.resources}
    assert named
    assert not named & opened
