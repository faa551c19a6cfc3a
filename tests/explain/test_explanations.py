import copy
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.evaluation.backtest.monotonicity import risk_rises
from nesydrop.explain.explanations import explain_cohort, explain_student
from nesydrop.model import frozen_cohort
from nesydrop.model.scoring import score_cohort, score_snapshot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def figures(student):
    plan, bars = student.plan, sorted(student.lime, key=lambda bar: bar.name)
    shap = np.concatenate([atom.values for atom in student.shap])
    return [plan.risk_after_plan, plan.risk_carrying_on, *(bar.weight for bar in bars), *shap]


def assert_same(one, other):
    assert (one.reason, one.plan.text, one.chain) == (other.reason, other.plan.text, other.chain)
    np.testing.assert_allclose(figures(one), figures(other), atol=1e-5)


def assert_complete(scores, explanations):
    assert list(explanations.students) == np.flatnonzero(scores.at_risk).tolist()
    assert np.isfinite(explanations.population_shap).all()
    for student in explanations.students.values():
        assert student.plan.steps
        assert np.isfinite(figures(student)).all()
        assert not re.search(r"\bnan\b", f"{student.reason} {student.plan.text} {student.lime}")


def with_bias(model, shift):
    model = copy.deepcopy(model)
    with torch.no_grad():
        model.rules.raw_bias += shift
    return model


def test_everyone_at_risk_is_explained(either_preset, explain_settings):
    explanations = explain_cohort(either_preset, explain_settings)
    assert len(explanations.students) > 10
    assert_complete(either_preset, explanations)
    for student in explanations.students.values():
        shown = f"{student.reason} {student.plan.text} {student.lime}".lower()
        assert student.lime
        assert not re.search("gender|disab|age.band|depriv|imd", shown)


def test_the_rule_chain_adds_up_to_the_risk(scores, explanations):
    for row, student in explanations.students.items():
        chain = student.chain
        forecast = {atom.name: atom.forecast for atom in chain.atoms}
        logit = chain.bias + sum(r.weight * np.prod([forecast[name] for name in r.body]) for r in chain.rules)
        assert expit(logit) == pytest.approx(scores.risk[row], abs=1e-5)
        assert chain.logit == pytest.approx(logit, abs=1e-5)


def test_one_student_through_the_libraries_gets_the_nights_explanation(
    scores, explanations, explain_settings
):
    for row in list(explanations.students)[:2]:
        assert_same(explain_student(scores, row, explain_settings), explanations.students[row])


def test_a_student_who_is_on_track_can_be_explained(scores, explain_settings):
    assert explain_student(scores, int(scores.risk.argmin()), explain_settings).plan.risk_after_plan < 0.5


def test_results_do_not_depend_on_the_batch(scores, explanations, explain_settings, monkeypatch):
    monkeypatch.setattr(frozen_cohort, "BATCH_STATES", 30)
    for row, student in explain_cohort(scores, explain_settings).students.items():
        assert_same(student, explanations.students[row])


def test_nothing_after_the_day_reaches_an_explanation(model, dataset, explain_settings):
    tables = dataset.cohort("AAA_2023J")
    clicks, work = tables.student_vle, tables.student_assessment
    known = replace(
        tables,
        student_vle=clicks[clicks.date <= 40],
        student_assessment=work[work.date_submitted <= 40],
        student_info=tables.student_info.assign(final_result=np.nan),
    )
    one, other = (explain_cohort(score_cohort(model, t, 40), explain_settings) for t in (tables, known))
    assert one.students
    for row, student in one.students.items():
        assert_same(student, other.students[row])


def test_a_night_is_explained_without_either_library(scores, explain_settings, monkeypatch):
    for library in ("shap", "lime", "lime.lime_tabular"):
        monkeypatch.setitem(sys.modules, library, None)
    assert explain_cohort(scores, explain_settings).students
    imported = "import sys, nesydrop.explain.explanations; sys.exit(bool({'shap', 'lime'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", imported], check=True)


def only(tables, count):
    kept = tables.student_registration.query("not date_unregistration < 999").id_student[:count]
    names = ("student_info", "student_registration", "student_assessment", "student_vle")
    frames = {name: getattr(tables, name) for name in names}
    return replace(tables, **{name: frame[frame.id_student.isin(kept)] for name, frame in frames.items()})


CASES = {
    "day 0": lambda t: (t, 0),
    "a cohort of one": lambda t: (only(t, 1), 70),
    "no clicks": lambda t: (replace(t, student_vle=t.student_vle[:0]), 70),
    "no assessments": lambda t: (
        replace(t, assessments=t.assessments[:0], student_assessment=t.student_assessment[:0]),
        70,
    ),
    "three days left": lambda t: (t, t.course.length - 3),
    "the last day": lambda t: (t, t.course.length),
}


@pytest.mark.parametrize("case", CASES)
def test_unusual_cohorts_in_which_nobody_is_on_track(either_preset, dataset, explain_settings, case):
    tables, day = CASES[case](only(dataset.cohort("AAA_2023J"), 30))
    scores = score_cohort(with_bias(either_preset.model, 12), tables, day)
    assert scores.at_risk.all()
    explanations = explain_cohort(scores, explain_settings)
    assert_complete(scores, explanations)
    assert {s.plan.days for s in explanations.students.values()} == {min(14, tables.course.length - day)}
    assert len(risk_rises(scores)) == len(scores.risk)


def test_only_those_asked_for_are_explained(scores, explain_settings):
    safe = score_snapshot(with_bias(scores.model, -99), scores.snapshot)
    assert not explain_cohort(safe, explain_settings).students
    assert list(explain_cohort(safe, explain_settings, [7, 3]).students) == [3, 7]


def test_nobody_enrolled(model, dataset, explain_settings):
    scores = score_cohort(model, only(dataset.cohort("AAA_2023J"), 0), 70)
    assert not explain_cohort(scores, explain_settings).students


def test_the_papers_snapshot_with_its_leavers(paper_scores, dataset, explain_settings):
    model = with_bias(paper_scores.model, 1)
    timeline = build_timeline(dataset.cohort("AAA_2023J"), model.cohort_settings)
    scores = score_snapshot(model, cut(timeline, 999, keep_leavers=True))
    assert scores.at_risk.any()
    assert_complete(scores, explain_cohort(scores, explain_settings))
