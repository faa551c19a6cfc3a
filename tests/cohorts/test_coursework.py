"""Who owes what. t1 is due on day 20, c1 (of weight 0) on day 30 and t2 on day 50."""

import numpy as np
import pytest

CLASS = [(name, -10, None) for name in "abcdefghij"]


def missed(measures):
    """By the first student."""
    return measures.snapshot.assessments.id_assessment[measures.coursework.missed[0]].tolist()


def handed_in(assessment, day, students, mark=70):
    return [(assessment, student, day, False, mark, day) for student in students]


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({}, ["t1", "c1", "t2"]),
        ({"optional": ["c1"]}, ["t1", "t2"]),
        ({"own": [("t1", "a", None, True)]}, ["c1", "t2"]),
        ({"own": [("t2", "a", 56, False)]}, ["t1", "c1"]),
        ({"own": [("t2", "a", 55, False)]}, ["t1", "c1", "t2"]),
        ({"students": [("a", 30, None)]}, ["t2"]),
        ({"students": [("a", 30, None)], "own": [("t1", "a", 40, False)]}, ["t1", "t2"]),
        ({"students": [("a", -10, 25), ("a", 35, None)]}, ["t1", "t2"]),
        ({"closures": [(48, 55)]}, ["t1", "c1"]),
        ({"closures": [(48, 54)]}, ["t1", "c1", "t2"]),
        ({"closures": [(52, 57)]}, ["t1", "c1"]),
        ({"assessments": [("t1", "TMA", 20 - 365, 10), ("t2", "TMA", 50, 30)]}, ["t2"]),
    ],
    ids=str,
)
def test_work_is_missed_only_if_it_was_owed(measure, situation, expected):
    assert missed(measure(60, **situation)) == expected


def test_a_deadline_in_a_closure_moves_to_the_day_of_reopening(measure):
    measures = measure(60, work=handed_in("t2", 56, "a"), closures=[(53, 55), (48, 52), (90, 95)])
    assert measures.coursework.deadline[0, 2] == 56
    assert measures.coursework.lateness[0, 2] == 0


@pytest.mark.parametrize(
    ("assessment", "students", "is_missed"),
    [("t1", "b", False), ("t1", "bc", True), ("c1", "bcd", False), ("c1", "bcde", True)],
)
def test_nobody_has_missed_what_almost_nobody_handed_in(measure, assessment, students, is_missed):
    measures = measure(40, CLASS, work=handed_in(assessment, 19, students))
    assert (assessment in missed(measures)) == is_missed


def test_a_poor_try_at_a_practice_quiz_is_no_mark(measure):
    work = handed_in("t1", 19, "abcdefgh") + handed_in("c1", 25, "a", mark=10)
    assert np.nanmean(measure(40, CLASS, work=work).coursework.score[0]) == 70


@pytest.mark.parametrize(("other_mark", "mark"), [(0, np.nan), (60, 0)])
def test_an_assignment_whose_marks_are_all_0_is_unmarked(measure, other_mark, mark):
    work = handed_in("t1", 19, "a", mark=0) + handed_in("t1", 19, "bcd", other_mark)
    measures = measure(26, CLASS, work=work)
    np.testing.assert_equal(measures.coursework.score[0, 0], mark)
    assert missed(measures) == []
