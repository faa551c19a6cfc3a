from datetime import date

import numpy as np
import pytest

from nesydrop.tables.course import Course
from nesydrop.tables.feeds import LEAD_DAYS, CohortEntry, feed_fault


def cohort(students, daily, deadlines=(), submissions=()):
    """`daily` are the students who clicked from day 0 on."""

    def padded(counts):
        return [0] * LEAD_DAYS + list(counts) + [0] * (201 - len(counts))

    return CohortEntry(
        Course("AAA", "2024J", date(2024, 10, 1), 200),
        *("", students, students, 0, 0, 0, list(deadlines)),
        *(padded(daily), padded(daily), padded(submissions)),
    )


def fault(entry, day, *others):
    return feed_fault(entry, day, [entry, *others])


@pytest.mark.parametrize(
    ("students", "daily", "day"),
    [
        pytest.param(2000, [], 0, id="day 0 before any click"),
        pytest.param(1, [1] * 20, 150, id="a cohort of one that went silent"),
        pytest.param(1, [], 150, id="a cohort of one that never clicked"),
        pytest.param(25, [8] * 50, 52, id="three quiet days in a small cohort"),
        pytest.param(2000, [400] * 50 + [200] * 6 + [30] + [200] * 7, 63, id="Christmas"),
        pytest.param(2000, [400] * 50 + [0] * 2 + [400], 52, id="a short outage that is over"),
        pytest.param(2000, [400] * 50 + [0] * 10 + [400] * 7, 66, id="a week after a long outage"),
    ],
)
def test_ordinary_quiet_is_scored(students, daily, day):
    assert fault(cohort(students, daily), day) is None


@pytest.mark.parametrize(
    ("students", "daily", "day", "reason"),
    [
        (2000, [400] * 50, 50, "stopped after 2024-11-19, 1 day"),
        (2000, [400] * 50, 190, "stopped after 2024-11-19, 141 days"),
        (2000, [400] * 50 + [3] * 3, 52, "stopped after 2024-11-19"),
        (2000, [400] * 50 + [30] * 7, 56, "stopped after 2024-11-19"),
        (25, [8] * 50, 56, "stopped after 2024-11-19"),
        (2000, [400] * 50 + [0] * 10 + [400], 60, "missing for the 10 days up to 2024-11-29"),
        (2000, [0] * 50 + [400], 50, "before 2024-11-20 are missing"),
        (25, [], 14, "no clicks at all"),
    ],
)
def test_silence_that_no_holiday_explains_is_held_back(students, daily, day, reason):
    assert reason in fault(cohort(students, daily), day)


def test_a_small_cohort_is_held_back_with_the_whole_university():
    small = cohort(5, [2] * 50)
    assert fault(small, 51, cohort(2000, [400] * 52)) is None
    assert "stopped" in fault(small, 51, cohort(2000, [400] * 50))
    assert fault(cohort(5, [2] * 52), 51, cohort(2000, [400] * 50)) is None


def test_a_deadline_that_brings_no_submission_is_held_back():
    stalled = cohort(200, [60] * 80, deadlines=[20, 50], submissions=[5] * 25)
    assert fault(stalled, 54) is None
    assert "no submission" in fault(stalled, 55)


def test_nothing_after_the_day_changes_the_judgement():
    rng = np.random.default_rng(0)
    verdicts = []
    for _ in range(100):
        day = int(rng.integers(0, 120))
        past = (rng.poisson(40, day + 1) * (np.arange(day + 1) < rng.integers(0, 150))).tolist()
        verdicts.append(fault(cohort(100, past, [30], past), day))
        assert fault(cohort(100, past + [50] * 30, [30], past + [9] * 30), day) == verdicts[-1]
    assert None in verdicts
    assert any(verdicts)


def test_early_submissions_do_not_hide_a_feed_that_stalled_before_the_deadline():
    assert "no submission" in fault(cohort(200, [60] * 80, deadlines=[50], submissions=[5] * 48), 55)
    assert fault(cohort(200, [60] * 80, deadlines=[50], submissions=[5] * 51), 55) is None
