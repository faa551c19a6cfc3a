from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from nesydrop.model.scoring import score_cohort

FRAMES = (
    *("assessments", "vle", "student_info", "student_registration"),
    *("student_assessment", "student_vle", "other_enrolments"),
)


def test_enrolled_means_registered_or_undated_and_not_yet_left(measure):
    students = [("a", 10, None), ("b", 11, None), ("c", None, None), ("d", 0, 10), ("e", 0, 11)]
    snapshot = measure(10, students).snapshot
    assert snapshot.students.id_student.tolist() == ["a", "c", "e"]
    assert snapshot.students.date_unregistration.isna().all()
    assert "final_result" not in snapshot.students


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
    unmarked = work.date_submitted + 14 * (by_tutor & ~work.is_banked) > day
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
            date_submitted=later(work.date_submitted), score=altered(work.score, unmarked, 0, 100)
        ),
        other_enrolments=others.assign(
            date_unregistration=leaving(others.date_unregistration),
            final_result=others.final_result.where(others.end_day <= day, results(others)),
        ),
    )


@settings(max_examples=25)
@given(day=st.integers(0, 260), seed=st.integers(0, 2**16), keep=st.sampled_from([0, 0.5, 1]))
def test_the_future_and_the_order_of_rows_never_reach_a_score(model, dataset, day, seed, keep):
    tables, random = dataset.cohort("AAA_2023J"), np.random.default_rng(seed)
    changed = with_another_future(tables, day, random, keep)
    changed = replace(changed, **{n: getattr(changed, n).sample(frac=1, random_state=random) for n in FRAMES})
    expected, actual = (score_cohort(model, each, day).frame() for each in (tables, changed))
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_the_as_of_day_itself_does_reach_a_score(model, dataset):
    tables = dataset.cohort("AAA_2023J")
    without = replace(tables, student_vle=tables.student_vle.query("date != 50"))
    assert not np.array_equal(score_cohort(model, tables, 50).risk, score_cohort(model, without, 50).risk)
