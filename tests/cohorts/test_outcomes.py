from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.labels import dropout, finished_courses, holdout_hash, results_are_in
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate


def students(*results):
    return pd.DataFrame({"final_result": results})


def test_a_blank_outcome_is_never_a_label():
    labels = dropout(students("Pass", "Distinction", "Fail", "Withdrawn", None))
    np.testing.assert_array_equal(labels, [0, 0, 1, 1, np.nan])


def test_withdrawals_alone_are_not_results():
    assert not results_are_in(students(*["Withdrawn"] * 99, None))
    assert results_are_in(students(*["Pass"] * 99, None))


def test_a_term_is_finished_only_when_its_last_module_has_ended(dataset):
    ends = sorted(course.end for course in dataset.courses if course.presentation == "2023J")
    assert ends[0] < ends[-1]
    assert {c.presentation for c in finished_courses(dataset, ends[-1] - timedelta(1))} == {"2022J"}
    assert {c.presentation for c in finished_courses(dataset, ends[-1])} == {"2022J", "2023J"}


def test_an_ended_term_whose_results_are_not_in_is_not_trained_on(tmp_path):
    as_of = date(2025, 7, 1)
    courses = simulate(
        tmp_path / "drop", students=30, presentations=2, as_of=as_of, latest_start=date(2024, 10, 1)
    )
    assert all(course.end < as_of for course in courses)
    dataset = read_drop(tmp_path / "drop", tmp_path / "dataset")
    assert {course.presentation for course in finished_courses(dataset, as_of)} == {"2023J"}


def test_the_lottery_holds_out_the_share_asked_for():
    assert (holdout_hash(map(str, range(20_000))) < 0.1).mean() == pytest.approx(0.1, abs=0.01)
