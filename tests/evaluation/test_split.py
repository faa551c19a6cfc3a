from datetime import date

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.evaluation.backtest.split import Split, split_at
from nesydrop.tables.course import Course


def test_training_is_on_what_started_before_all_the_test_presentations(dataset):
    split = split_at(dataset, ["2024j", "2023J"], [56, 14, 14])
    assert {course.presentation for course in split.training} == {"2022J"}
    assert {course.presentation for course in split.test} == {"2023J", "2024J"}
    assert (split.days, split.notes) == ((14, 56), ())


def test_a_module_left_out_is_tested_and_not_trained_on(dataset):
    split = split_at(dataset, ["2023J"], [14]).without("AAA")
    assert [[course.name for course in part] for part in (split.training, split.test)] == [
        ["BBB_2022J"],
        ["AAA_2023J"],
    ]


def test_presentations_that_overlap_in_time_are_pointed_out():
    earlier, later = Course("A", "2013J", date(2013, 10, 1), 268), Course("A", "2014B", date(2014, 2, 1), 240)
    overlap, short = Split((earlier,), (later,), (14, 250)).notes
    assert overlap.startswith("2013J was still running when 2014B began")
    assert "A_2014B ends on day 240" in short


@pytest.mark.parametrize(
    ("test", "days", "message"),
    [
        (["2031J"], [14], "among 2022J, 2023J, 2024J"),
        ([], [14], "Expected test presentations"),
        (["2022J"], [14], "nothing to train on"),
        (["2023J"], [400], "Expected days from 0 to"),
        (["2023J"], [], "Expected days"),
        (["2024J"], [168], "AAA_2024J cannot be scored on day 168"),
    ],
)
def test_a_backtest_that_cannot_be_run_is_refused(dataset, test, days, message):
    with pytest.raises(NesyDropError, match=message):
        split_at(dataset, test, days)
