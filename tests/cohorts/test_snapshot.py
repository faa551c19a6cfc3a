from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nesydrop.model.scoring import score_cohort

FRAMES = (
    *("assessments", "vle", "student_info", "student_registration"),
    *("student_assessment", "student_vle", "other_enrolments", "student_deadline", "closures"),
)


def test_enrolled_means_registered_or_undated_and_not_yet_left(measure):
    students = [("a", 10, None), ("b", 11, None), ("c", None, None), ("d", 0, 10), ("e", 0, 11)]
    snapshot = measure(10, students).snapshot
    assert snapshot.students.id_student.tolist() == ["a", "c", "e"]
    assert snapshot.students.date_unregistration.isna().all()
    assert "final_result" not in snapshot.students


@pytest.mark.parametrize(("day", "joined"), [(2, 0), (3, None), (9, None), (10, 10), (35, 10), (60, None)])
def test_a_student_is_enrolled_during_any_spell_and_spells_that_meet_are_one(measure, day, joined):
    measures = measure(day, [("a", 30, 60), ("a", -5, 3), ("a", 10, 30), ("a", 12, 20)])
    assert measures.activity.joined.tolist() == ([] if joined is None else [joined])


@pytest.mark.parametrize(("day", "mark"), [(31, np.nan), (32, 20), (53, 20), (54, 70), (80, 70)])
def test_the_latest_attempt_that_has_been_marked_gives_the_mark(measure, day, mark):
    attempts = [
        ("t1", "a", 40, False, 70, None),
        ("t1", "a", 60, False, None, None),
        ("t1", "a", 18, False, 20, None),
    ]
    measures = measure(day, work=attempts)
    np.testing.assert_equal(measures.coursework.score[0, 0], mark)
    assert measures.coursework.lateness[0, 0] == -2
    assert measures.activity.last_active[0] == max(attempt[2] for attempt in attempts if attempt[2] <= day)


def test_another_module_left_and_rejoined_counts_once(measure):
    others = [("a", "BBB", 0, 200, 20, None, None), ("a", "BBB", 0, 200, -9, 5, None)]
    assert measure(10, others=others).snapshot.other_enrolments.left.tolist() == [5]
    assert np.isnan(measure(20, others=others).snapshot.other_enrolments.left).tolist() == [True]


def with_exceptions(tables):
    """Adds spells of enrolment, second attempts, extensions, excusals and closures throughout the course."""
    random = np.random.default_rng(0)
    spells, work = tables.student_registration, tables.student_assessment
    staying = spells[spells.date_unregistration.isna()].sample(40, random_state=random)
    left = random.integers(20, 200, 40)
    work = work.assign(date_marked=work.date_submitted + random.integers(0, 20, len(work)))
    again = work.sample(300, random_state=random)
    later = again.date_submitted + random.integers(1, 40, 300)
    own = tables.assessments.dropna(subset="date").merge(staying[["id_student"]], how="cross")
    return replace(
        tables,
        student_registration=pd.concat(
            [
                spells.drop(staying.index),
                staying.assign(date_unregistration=left),
                staying.assign(date_registration=left + random.integers(1, 40, 40)),
            ],
            ignore_index=True,
        ),
        student_assessment=pd.concat(
            [work, again.assign(date_submitted=later, date_marked=later + 5, score=100 - again.score)],
            ignore_index=True,
        ),
        student_deadline=own[["id_assessment", "id_student"]].assign(
            date=own.date + random.integers(1, 30, len(own)), excused=random.random(len(own)) < 0.2
        ),
        closures=pd.DataFrame({"start_day": [35, 82, 180], "end_day": [44, 95, 190]}),
    )


def with_another_future(tables, day, random, keep):
    """Each thing dated after `day` is deleted, or kept (with probability `keep`) and altered."""

    def thinned(frame, future):
        return frame[~future | (random.random(len(frame)) < keep)]

    def altered(values, future, low, high):
        return values.where(~future, random.integers(low, high, len(values)))

    def later(days):
        return altered(days, days > day, day + 1, day + 90)

    def leaving(days):
        drawn = np.where(
            random.random(len(days)) < keep, random.integers(day + 1, day + 90, len(days)), np.nan
        )
        return days.where(days <= day, drawn)

    def results(frame):
        return pd.Series(
            random.choice(np.array(["Pass", "Fail", "Withdrawn", None]), len(frame)), frame.index
        )

    people = thinned(tables.student_registration, tables.student_registration.date_registration > day)
    people = people.assign(
        date_registration=later(people.date_registration),
        date_unregistration=leaving(people.date_unregistration),
    )
    info, clicks, work, others = (
        frame[frame.id_student.isin(people.id_student)]
        for frame in (
            tables.student_info,
            tables.student_vle,
            tables.student_assessment,
            tables.other_enrolments,
        )
    )
    clicks = thinned(clicks, clicks.date > day)
    work = thinned(work, work.date_submitted > day)
    by_tutor = work.id_assessment.isin(tables.assessments.query("assessment_type != 'CMA'").id_assessment)
    unmarked = work.date_marked.fillna(work.date_submitted + 14 * (by_tutor & ~work.is_banked)) > day
    own, closures = tables.student_deadline, tables.closures
    class_deadline = own.id_assessment.map(tables.assessments.set_index("id_assessment").date)
    ahead = (class_deadline > day) & (own.date > day)
    own = thinned(own.assign(date=own.date.mask(ahead, later(own.date)), excused=own.excused ^ ahead), ahead)
    closures = thinned(closures, closures.start_day > day)
    start = later(closures.start_day)
    others = thinned(others, (others.start_day > day) | (others.date_registration > day))
    return replace(
        tables,
        vle=thinned(tables.vle, ~tables.vle.id_site.isin(clicks.id_site.unique())),
        student_info=info.assign(final_result=results(info)),
        student_registration=people,
        student_vle=clicks.assign(
            date=later(clicks.date), sum_click=altered(clicks.sum_click, clicks.date > day, 1, 500)
        ),
        student_assessment=work.assign(
            date_submitted=later(work.date_submitted),
            date_marked=later(work.date_marked),
            score=altered(work.score, unmarked, 0, 100),
        ),
        student_deadline=own[own.id_student.isin(people.id_student)],
        closures=closures.assign(start_day=start, end_day=np.maximum(later(closures.end_day), start)),
        other_enrolments=others.assign(
            date_unregistration=leaving(others.date_unregistration),
            final_result=others.final_result.where(others.end_day <= day, results(others)),
        ),
    )


@settings(max_examples=20)
@given(day=st.integers(0, 260), seed=st.integers(0, 2**16), keep=st.sampled_from([0, 0.5, 1]))
@pytest.mark.parametrize("exceptions", [False, True])
def test_the_future_and_the_order_of_rows_never_reach_a_score(model, dataset, exceptions, day, seed, keep):
    tables, random = dataset.cohort("AAA_2023J"), np.random.default_rng(seed)
    tables = with_exceptions(tables) if exceptions else tables
    changed = with_another_future(tables, day, random, keep)
    changed = replace(changed, **{n: getattr(changed, n).sample(frac=1, random_state=random) for n in FRAMES})
    expected, actual = (score_cohort(model, each, day).frame() for each in (tables, changed))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_the_as_of_day_itself_does_reach_a_score(model, dataset):
    tables = dataset.cohort("AAA_2023J")
    without = replace(tables, student_vle=tables.student_vle.query("date != 50"))
    assert not np.array_equal(score_cohort(model, tables, 50).risk, score_cohort(model, without, 50).risk)
