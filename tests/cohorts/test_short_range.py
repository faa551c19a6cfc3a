import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.short_range import FollowUp, next_work_matrix
from nesydrop.cohorts.snapshot import cut
from nesydrop.evaluation.metrics import auc
from nesydrop.evaluation.model_evaluation import score_finished

STUDENTS = [(name, -10, None) for name in "abc"]
CLICKS = [("a", "page", 24, 1), ("a", "page", 11, 3), ("a", "forum", 11, 1), ("b", "page", 23, 1)]
WORK = [("t1", "a", 25, 0, 70, None), ("t1", "b", 5, 0, 70, None), ("t1", "c", 26, 0, 70, None)]


@pytest.fixture
def timeline(write_timeline):
    return write_timeline(STUDENTS, CLICKS, WORK, [("t1", "TMA", 20, 10), ("t2", "TMA", 50, 30)])


def test_still_there_means_a_click_or_a_hand_in_at_least_a_fortnight_on(timeline):
    assert FollowUp(timeline).labels(Measures(cut(timeline, 10)))[:, 0].tolist() == [1, 0, 1]


def test_the_next_assignment_is_the_first_not_yet_in_and_is_missed_after_the_days_of_grace(timeline):
    assert FollowUp(timeline).labels(Measures(cut(timeline, 10)))[:, 1].tolist() == [0, 1, 1]


def test_the_forecasts_are_told_of_each_student_s_own_next_assignment_and_of_nothing_later(timeline):
    first, second, third = next_work_matrix(Measures(cut(timeline, 10)))
    weight, days_left, handed_in = 1, 4, 5
    assert first[[weight, days_left, handed_in]] == pytest.approx([4 * 0.25, 10 / 30, 2 / 3], abs=0.01)
    assert second[[weight, days_left, handed_in]] == pytest.approx([4 * 0.75, 40 / 30, 0], abs=0.01)
    assert third.tolist() == first.tolist()
    assert not next_work_matrix(Measures(cut(timeline, 60))).any()


def test_days_active_counts_each_day_of_the_next_fortnight_once(timeline):
    assert FollowUp(timeline).days_active(Measures(cut(timeline, 10))).tolist() == [2, 1, 0]


def test_there_is_no_label_past_the_end_of_the_log_or_the_last_deadline(timeline):
    assert np.isnan(FollowUp(timeline).labels(Measures(cut(timeline, 60)))).all()


def test_a_forecast_of_who_stays_is_learned_and_none_is_made_of_work_that_is_not_there(model, dataset):
    course = dataset.course("AAA_2023J")
    rows = score_finished(model, dataset, [course], [70, course.length])
    then, last = rows[rows.day == 70], rows[rows.day == course.length]
    assert auc(then.later_still_there, then.still_there) > 0.75
    assert auc(then.later_misses_next, then.misses_next) > 0.7
    assert pd.isna(last.misses_next).all()
