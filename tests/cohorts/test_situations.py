"""Ordinary university situations, each as one change to a simulated cohort on day 70."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.model.scoring import score_cohort
from nesydrop.tables.deadlines import suspect_assessments

DAY = 70


@pytest.fixture(scope="module")
def tables(dataset):
    return dataset.cohort("AAA_2024J")


@pytest.fixture(scope="module")
def good(scores):
    """Twenty students who are on track and have handed everything in."""
    fine = ~scores.at_risk & ~scores.measures.coursework.missed.any(axis=1)
    return scores.snapshot.students.id_student[fine].head(20).tolist()


@pytest.fixture
def score(model, tables):
    return lambda **changes: score_cohort(model, replace(tables, **changes), DAY)


def rows(scores, students):
    return scores.snapshot.students.id_student.isin(students).to_numpy()


def without(frame, students):
    return frame[~frame.id_student.isin(students)]


def fact(scores, name):
    return scores.measures.of(FEATURES[name].measure)


def holding(scores):
    return {
        atom.name
        for atom, held in zip(scores.model.preset.recipe.atoms, scores.observed.T, strict=True)
        if held.any()
    }


def suspects(dataset, tables):
    students = dataset.students(tables.course.name)
    return suspect_assessments(tables.course, tables.assessments, students, tables.student_assessment, DAY)


@pytest.fixture
def joined_on(score, tables, good):
    def change(day):
        spells = tables.student_registration
        return score(
            student_registration=spells.assign(
                date_registration=spells.date_registration.mask(spells.id_student.isin(good), day)
            ),
            student_vle=without(tables.student_vle, good),
            student_assessment=without(tables.student_assessment, good),
        )

    return change


def test_students_who_join_today_have_missed_nothing_and_are_not_at_risk(joined_on, good):
    scores = joined_on(DAY)
    new = rows(scores, good)
    assert new.sum() == 20
    assert not scores.observed[new].any()
    assert not scores.at_risk[new].any()
    for name in ("missed", "behind", "idle_days", "longest_gap", "forum_idle_days", "clicks"):
        assert not fact(scores, name)[new].any(), name


def test_a_late_joiner_who_never_starts_is_silent_from_the_day_they_joined(joined_on, good):
    scores = joined_on(DAY - 21)
    new = rows(scores, good)
    assert set(scores.measures.activity.silent_days[new]) == {21}
    assert set(fact(scores, "idle_week_share")[new]) == {1}
    assert scores.frame().observed_login_inactive[new].all()
    assert scores.risk[new].min() > joined_on(DAY).risk[new].max()


def test_practice_quizzes_put_nobody_at_risk_and_are_named(score, scores, dataset, tables, good):
    quizzes = pd.DataFrame({"id_assessment": ["q1", "q2", "q3"], "date": [14.0, 35, 68]})
    tries = quizzes.merge(pd.DataFrame({"id_student": good[:15]}), how="cross")
    changes = {
        "assessments": pd.concat(
            [tables.assessments, quizzes.assign(assessment_type="CMA", weight=0, optional=False)],
            ignore_index=True,
        ),
        "student_assessment": pd.concat(
            [
                tables.student_assessment,
                tries.rename(columns={"date": "date_submitted"}).assign(score=80, is_banked=False),
            ],
            ignore_index=True,
        ),
    }
    others = ~rows(scores, good)
    np.testing.assert_allclose(score(**changes).risk[others], scores.risk[others], atol=0.02)
    named = suspects(dataset, replace(tables, **changes))
    assert set(named) == {"q1", "q2", "q3"}
    assert named["q1"].startswith("it was due on 2024-10-15, and 15 of ")
    assert not suspects(dataset, tables)


def test_last_year_s_deadlines_are_missed_by_nobody_and_are_named(score, scores, dataset, tables):
    work = tables.assessments
    copied = work.assign(date=work.date.mask(work.date > 150, work.date - 365))
    changed = score(assessments=copied)
    np.testing.assert_array_equal(fact(changed, "missed"), fact(scores, "missed"))
    np.testing.assert_array_equal(changed.at_risk, scores.at_risk)
    assert set(suspects(dataset, replace(tables, assessments=copied))) == set(
        work.id_assessment[work.date > 150]
    )


def test_extensions_and_excusals_put_nobody_at_risk(score, scores, tables, good):
    due = scores.snapshot.assessments.id_assessment[scores.measures.coursework.class_due].iloc[-1]
    work = tables.student_assessment
    work = work[~(work.id_student.isin(good) & (work.id_assessment == due))]
    own = pd.DataFrame({"id_assessment": due, "id_student": good, "date": [80] * 10 + [np.nan] * 10})
    unexplained = score(student_assessment=work)
    explained = score(student_assessment=work, student_deadline=own.assign(excused=own.date.isna()))
    them = rows(scores, good)
    assert set(fact(unexplained, "missed")[them]) == {1}
    assert set(fact(explained, "missed")[them]) == {0}
    # Without that mark they are less well known, so they move towards the typical student, and no further.
    assert explained.risk[them].mean() < np.median(scores.risk) < unexplained.risk[them].mean()


def test_a_closure_floods_no_list(score, scores, tables):
    clicks = tables.student_vle
    away = clicks.date.between(56, 68) & (clicks.id_student.cat.codes % 4 > 0)
    closed = score(student_vle=clicks[~away], closures=pd.DataFrame({"start_day": [56], "end_day": [68]}))
    seen = rows(scores, clicks.id_student[clicks.date == 55])
    assert closed.measures.activity.silent_days[seen].max() <= 2
    assert closed.at_risk.sum() <= scores.at_risk.sum() + 3


def test_handing_in_work_is_a_sign_of_life(score, scores, tables, good):
    unseen = score(student_vle=without(tables.student_vle, good))
    them, work = rows(scores, good), tables.student_assessment
    last = work[work.id_student.isin(good)].groupby("id_student").date_submitted.max()
    np.testing.assert_array_equal(unseen.measures.activity.silent_days[them], DAY - last)
    np.testing.assert_array_equal(unseen.frame().observed_login_inactive[them], DAY - last > 30)


@pytest.mark.parametrize(
    ("lacking", "off", "blank"),
    [
        (lambda t: {"vle": t.vle.assign(activity_type="page")}, {"forum_silent"}, "forum_idle_days"),
        (
            lambda t: {"student_vle": t.student_vle[:0]},
            {"vle_drop", "login_inactive", "forum_silent"},
            "idle_days",
        ),
        (lambda t: {"assessments": t.assessments.assign(date=np.nan)}, {"assessment_gap"}, "weight_due"),
        (
            lambda t: {"student_assessment": t.student_assessment.assign(score=np.nan)},
            {"low_scores", "score_declining"},
            "weighted_score",
        ),
        (
            lambda t: {"student_assessment": t.student_assessment[:0]},
            {"assessment_gap", "low_scores", "score_declining"},
            "submissions",
        ),
        (
            lambda t: {"student_assessment": t.student_assessment[:0], "assessments": t.assessments[:0]},
            {"assessment_gap", "low_scores", "score_declining"},
            "missed",
        ),
    ],
    ids=["forum", "clicks", "deadlines", "marks", "submissions", "assessments"],
)
def test_what_a_cohort_lacks_is_no_fact_about_its_students(score, scores, tables, lacking, off, blank):
    changed = score(**lacking(tables))
    recipe = changed.model.preset.recipe
    applicable = recipe.applicable(changed.measures)
    assert {atom.name for atom, applies in zip(recipe.atoms, applicable, strict=True) if not applies} == off
    assert not holding(changed) & off
    assert not recipe.widespread(changed.measures)
    assert np.isnan(fact(changed, blank)).all()
    assert changed.risk.mean() < scores.risk.mean() + 0.02


def test_an_atom_that_holds_for_nearly_everyone_is_reported_and_raises_nobody(score, scores, tables):
    work = tables.student_assessment
    out_of_20 = score(student_assessment=work.assign(score=work.score / 5))
    recipe = scores.model.preset.recipe
    assert [atom.name for atom in recipe.widespread(out_of_20.measures)] == ["low_scores"]
    assert "low_scores" in holding(scores) - holding(out_of_20)
    assert out_of_20.at_risk.sum() <= scores.at_risk.sum() + 3
