from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from nesydrop.tables.course import Course
from nesydrop.tables.feeds import LEAD_DAYS, CohortEntry, Feeds, closed_on, count_regulars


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
    return Feeds([entry, *others]).fault(entry, day)


@pytest.mark.parametrize(
    ("students", "daily", "day"),
    [
        pytest.param(2000, [], -1, id="the day before the start, with no click yet"),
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
        (25, [], 0, "no clicks at all"),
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


@pytest.mark.parametrize(("early", "is_held"), [(28, False), (15, True)])
def test_work_that_nearly_everyone_handed_in_early_is_not_awaited(early, is_held):
    students = pd.DataFrame({"id_student": range(30), "final_result": None, "date_registration": -5.0})
    visits = students[["id_student"]].merge(pd.Series(range(80), name="date"), "cross")
    work = {"id_assessment": ["1"], "assessment_type": "CMA", "date": 50.0, "weight": 10, "optional": False}
    frames = {
        "students": students.assign(date_unregistration=np.nan),
        "assessments": pd.DataFrame(work),
        "clicks": visits.assign(sum_click=1),
        "submissions": students[:early].assign(id_assessment="1", date_submitted=49, is_banked=False),
    }
    assert bool(fault(CohortEntry.of(cohort(30, []).course, "", frames), 60)) == is_held


def test_a_closure_is_neither_a_stall_nor_a_gap_and_delays_what_is_overdue():
    quiet = cohort(2000, [400] * 50 + [0] * 14 + [400] * 9, deadlines=[48], submissions=[5] * 40)
    closed = replace(quiet, course=replace(quiet.course, closures=((50, 63),)))
    assert all(fault(quiet, day) for day in range(50, 67))
    assert [fault(closed, day) for day in range(50, 67)] == [None] * 17
    assert "no submission" in fault(closed, 67)
    assert "stopped after 2024-11-19" in fault(
        replace(closed, daily_students=cohort(0, [400] * 50).daily_students), 64
    )


def visiting(students, seed=0, lost=0.0, days=(0, 0), pace=1.0, closures=()):
    """Students who click on about half the days. On `days`, a share is `lost` and the rest go at `pace`."""
    rng, during = np.random.default_rng(seed), slice(*(LEAD_DAYS + day for day in days))
    chance = np.tile(rng.uniform(0.2, 0.8, (students, 1)), LEAD_DAYS + 201)
    chance[:, during] *= pace * (np.arange(students) >= lost * students)[:, None]
    active = rng.random(chance.shape) < chance
    entry = cohort(students, active.sum(axis=0)[LEAD_DAYS:].tolist())
    course = replace(entry.course, closures=closures)
    regulars = count_regulars(
        active, np.full(students, np.nan), closed_on(course, np.arange(-LEAD_DAYS, 201))
    )
    return replace(entry, course=course, regulars=regulars.tolist())


def held_days(entry, *others):
    feeds = Feeds([entry, *others])
    return [day for day in range(201) if feeds.fault(entry, day)]


@pytest.mark.parametrize("lost", [0.3, 0.5, 0.8])
def test_lost_clicks_of_some_students_hold_the_cohort_from_within_a_week_until_they_are_back(lost):
    entry = visiting(300, lost=lost, days=(60, 100))
    held = held_days(entry)
    assert held == list(range(held[0], held[-1] + 1))
    assert 60 < held[0] <= 66
    assert 99 <= held[-1] <= 102
    assert "regular students stopped" in fault(entry, 70)


@pytest.mark.parametrize("pace", [1, 0.5, 0.3])
def test_a_lull_that_everyone_shares_is_no_loss(pace):
    assert held_days(visiting(2000, days=(60, 74), pace=pace)) == []


def test_students_who_stay_away_while_the_campus_is_closed_are_no_loss():
    assert held_days(visiting(300, lost=0.7, days=(60, 74), closures=((60, 73),))) == []


def test_one_cohorts_loss_does_not_hold_back_another():
    sound = visiting(300, seed=1, days=(60, 80), pace=0.6)
    assert sound.regulars[1][LEAD_DAYS + 66] > 0
    assert held_days(sound, visiting(2000, lost=1, days=(60, 80))) == []


def test_small_cohorts_show_a_loss_together():
    small = [visiting(12, seed, lost=0.5, days=(60, 80)) for seed in range(20)]
    assert fault(small[0], 66) is None
    assert all(Feeds(small).fault(entry, 66) for entry in small)
    sound = visiting(12, seed=99)
    assert fault(sound, 66, *small) is None
