from dataclasses import replace

import numpy as np
import pytest

from benchmarks.edited_tables import risk_by_full_run
from nesydrop.explain.plans.planner import Planner
from nesydrop.explain.situation import Situations
from nesydrop.model.scoring import score_cohort


@pytest.fixture(scope="module")
def planner(scores, explain_settings):
    return Planner(Situations(scores), explain_settings)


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
    later = Planner(Situations(scores), explain_settings).status_quo.snapshot
    ticked = ((later.assessments.date < 70) & (later.assessments.assessment_type == "TMA")).to_numpy()
    assert (later.work.submitted[:, ticked] < 30).any()
    assert np.isnan(later.work.score[:, ticked]).all()


def test_a_plan_adds_the_days_that_it_asks_for_and_only_what_can_still_be_done(scores, planner):
    rows = np.flatnonzero(scores.at_risk)
    demands, work, own = planner.demands(rows), scores.measures.coursework, planner.status_quo.clicks
    assert demands.asked.any()
    assert not (demands.asked & (work.submitted[rows] | (work.kind == "Exam"))).any()
    for days in (demands.clicks.day, demands.submitted[demands.asked]):
        assert 70 < days.min() <= days.max() <= 84
    for k, row in enumerate(rows):
        added = set(demands.clicks.day[demands.clicks.student == k])
        online = len(added | set(own.day[own.student == row])) if added else 0
        assert online == demands.days_online[k]


def test_carrying_on_keeps_an_absent_student_away(tables, scores, planner):
    last = tables.student_vle[tables.student_vle.date <= 70].groupby("id_student").date.max()
    people = scores.snapshot.students.id_student
    away = people.isin(last.index[last.between(57, 63)]) & ~(scores.snapshot.work.submitted > 63).any(axis=1)
    assert len(rows := np.flatnonzero(away & scores.at_risk))
    assert not np.isin(planner.status_quo.clicks.student, rows).any()


def test_most_plans_lower_the_risk(explanations):
    plans = [student.plan for student in explanations.students.values()]
    assert np.median([plan.risk_carrying_on - plan.risk_after_plan for plan in plans]) > 0
