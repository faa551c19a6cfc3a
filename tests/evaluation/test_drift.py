from dataclasses import replace
from types import SimpleNamespace

import pytest

from nesydrop.evaluation.monitoring.drift import check_drift, compare_scores, past_presentations
from nesydrop.model.scoring import score_cohort
from nesydrop.settings import MonitorSettings

SETTINGS = MonitorSettings()


@pytest.fixture(scope="module")
def drifted(model, dataset):
    """The checks that fire when these tables replace those of AAA_2024J."""
    past = [score_cohort(model, dataset.cohort(name), 70) for name in ("AAA_2022J", "AAA_2023J")]

    def names(**tables):
        now = score_cohort(model, replace(dataset.cohort("AAA_2024J"), **tables), 70)
        return {reading.name for reading in compare_scores(now, past, SETTINGS).readings if reading.drifted}

    return names


@pytest.fixture(scope="module")
def tables(dataset):
    return dataset.cohort("AAA_2024J")


def test_an_ordinary_cohort_has_not_drifted(model, dataset):
    found = check_drift(model, dataset, dataset.course("AAA_2024J"), 70, SETTINGS)
    assert found.compared_with == ("2022J", "2023J")
    assert len(found.readings) == 8
    assert not any(reading.drifted for reading in found.readings)


def test_halved_clicks_and_lost_rows_are_drift(drifted, tables):
    clicks = tables.student_vle
    assert "clicks" in drifted(student_vle=clicks.assign(sum_click=(clicks.sum_click + 1) // 2))
    assert drifted(student_vle=clicks[::2]) & {"clicks", "active_days"}


def test_clicks_that_halved_only_lately_are_drift(drifted, tables):
    clicks = tables.student_vle
    lately = clicks.assign(sum_click=clicks.sum_click.mask(clicks.date > 56, clicks.sum_click // 2))
    assert drifted(student_vle=lately) >= {"recent_clicks"}


def test_a_burst_of_clicks_such_as_a_quiz_brings_is_not_drift_of_the_recent_ones(drifted, tables):
    clicks = tables.student_vle
    burst = clicks.assign(sum_click=clicks.sum_click.mask(clicks.date > 56, clicks.sum_click * 2))
    assert "recent_clicks" not in drifted(student_vle=burst)


def test_marks_on_another_scale_and_lost_submissions_are_drift(drifted, tables):
    work = tables.student_assessment
    assert drifted(student_assessment=work.assign(score=work.score / 10)) == {"marks"}
    assert "work" in drifted(student_assessment=work[::3])


def test_risks_that_have_all_risen_are_drift(model, dataset, scores):
    past = [score_cohort(model, dataset.cohort("AAA_2023J"), 70)]
    readings = compare_scores(replace(scores, bias=scores.bias + 2), past, SETTINGS).readings
    assert {reading.name for reading in readings if reading.drifted} == {"risk", "risks"}


@pytest.mark.parametrize(
    ("name", "day", "why"), [("AAA_2022J", 70, "No past"), ("AAA_2024J", 0, "begin on day")]
)
def test_a_cohort_that_cannot_be_compared_says_why(model, dataset, name, day, why):
    assert why in check_drift(model, dataset, dataset.course(name), day, SETTINGS).unchecked


def test_a_day_that_the_data_does_not_reach_is_a_fault_of_the_feed(model, dataset):
    found = check_drift(model, dataset, dataset.course("AAA_2024J"), 100, SETTINGS)
    assert "clicks stopped" in found.feed_fault
    assert not found.readings


def test_cohorts_are_compared_after_as_many_open_days(dataset):
    now = replace(dataset.course("AAA_2024J"), closures=((20, 29), (100, 110)))
    closed, never = replace(dataset.course("AAA_2022J"), closures=((40, 43),)), dataset.course("AAA_2023J")
    university = SimpleNamespace(courses=[closed, never, now], reaches=lambda name, day: True)
    assert past_presentations(university, now, 70, 3) == {closed: 64, never: 60}


def test_an_atom_that_holds_for_everyone_is_reported_even_with_no_past(model, dataset, monkeypatch):
    first = dataset.cohort("AAA_2022J")
    work = first.student_assessment
    monkeypatch.setattr(
        dataset, "cohort", lambda _: replace(first, student_assessment=work.assign(score=work.score / 5))
    )
    assert check_drift(model, dataset, first.course, 70, SETTINGS).widespread == {
        "low_scores": "Average mark under 55"
    }
