import numpy as np

from nesydrop.cohorts.atoms import LIVE_RECIPE
from nesydrop.cohorts.edits import caught_up, edited

STUDENTS = [("a", 0, None), ("b", 0, None)]
WORK = [("t1", "a", 19, False, 80, None), ("c1", "a", 29, False, 70, None), ("t1", "b", 20, False, 60, None)]


def test_catching_up_hands_in_missed_work_tonight_at_the_student_s_own_average(measure):
    measures, rows = measure(40, STUDENTS, work=WORK), np.array([1])
    after = edited(measures, rows, caught_up(measures, rows))
    np.testing.assert_equal(after.snapshot.work.submitted, [[20, 40, np.nan, np.nan]])
    np.testing.assert_equal(after.snapshot.work.score, [[60, 60, np.nan, np.nan]])
    np.testing.assert_equal(after.coursework.lateness, measures.coursework.lateness[rows])


def test_a_student_edited_in_no_way_keeps_their_features(measure):
    measures, rows = measure(40, STUDENTS, [("a", "page", 3, 5), ("b", "forum", 9, 2)], WORK), np.array([0])
    same = edited(measures, rows, caught_up(measures, rows))
    np.testing.assert_equal(LIVE_RECIPE.student_matrix(same), LIVE_RECIPE.student_matrix(measures)[rows])
