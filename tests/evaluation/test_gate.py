from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from nesydrop.evaluation.fairness import ATTRIBUTES
from nesydrop.evaluation.gate import judged_courses, on_days_with_enough, run_checks, score_held_out
from nesydrop.settings import PromotionSettings
from nesydrop.tables.course import Course

PEOPLE = 2000


@pytest.fixture(scope="module")
def rows():
    """Risks that are exactly right, on two days."""
    random = np.random.default_rng(0)
    logit = random.normal(0, 1.5, PEOPLE)
    people = pd.DataFrame({"id_student": np.arange(PEOPLE).astype(str), "logit": logit, "risk": expit(logit)})
    people = people.assign(code_module="A", code_presentation="2024J", **dict.fromkeys(ATTRIBUTES))
    people["dropout"] = (random.random(PEOPLE) < people.risk).astype(float)
    people["gender"] = random.choice(["F", "M"], PEOPLE)
    return pd.concat([people.assign(day=day) for day in (14, 56)], ignore_index=True)


def flagged(rows):
    return rows if rows is None or rows.empty else rows.assign(at_risk=rows.risk >= 0.5)


def refusals(challenger, champion=None, **limits):
    checks = run_checks(flagged(challenger), flagged(champion), PromotionSettings(**limits))
    return " ".join(check.reason for check in checks if not check.passed)


def with_noise(rows, size, seed=1):
    return rows.assign(risk=expit(rows.logit + np.random.default_rng(seed).normal(0, 1, len(rows)) * size))


def test_an_equally_good_challenger_passes(rows):
    assert refusals(with_noise(rows, 0.2), with_noise(rows, 0.2, seed=2)) == ""


def test_a_challenger_that_is_worse_on_one_day_is_refused_for_that_day(rows):
    reasons = refusals(with_noise(rows, 1.0 * (rows.day == 14)), rows)
    assert "AUC on day 14 is worse" in reasons
    assert "day 56" not in reasons


def test_the_right_order_with_the_wrong_risks_is_refused(rows):
    assert refusals(rows.assign(risk=expit(rows.logit + 1))).startswith("Calibration error")


def test_a_small_sample_is_not_refused_for_the_calibration_error_that_chance_gives(rows):
    assert refusals(rows[rows.id_student.astype(int) < 80]) == ""


def test_a_first_model_must_clear_the_floor(rows):
    assert "under the floor of 0.9" in refusals(rows, min_auc=0.9)


def test_an_auc_that_could_be_chance_is_refused(rows):
    few = rows.iloc[:10].assign(dropout=[0.0, 0, 1, 0, 1, 0, 1, 0, 1, 1], risk=np.linspace(0.4, 0.6, 10))
    assert "could be chance" in refusals(few)


def test_a_challenger_that_misses_more_women_is_refused(rows):
    assert "gender" in refusals(rows.assign(risk=expit(rows.logit - (rows.gender == "F"))), rows).lower()


def test_nobody_to_judge_by_is_a_refusal_that_says_what_to_do(rows):
    assert "Raise model.holdout_share" in refusals(pd.DataFrame())
    assert "Too few held-out students" in refusals(rows[rows.dropout == 0])


def judged(count, size, **settings):
    courses = {
        f"M{n}_2024": Course(f"M{n}", "2024", date(2020, 1, 1) + timedelta(n), 99) for n in range(count)
    }
    university = SimpleNamespace(course=courses.get, entry=lambda name: SimpleNamespace(outcomes=size))
    return [
        course.module for course in judged_courses(university, courses, 0.1, PromotionSettings(**settings))
    ]


def test_the_gate_goes_back_through_small_cohorts_until_it_has_enough_people():
    assert len(judged(200, 40)) == 200
    assert len(judged(1000, 40)) == 375
    assert len(judged(100, 2000)) == 24
    assert judged(100, 2000, cohorts=1, people=300) == ["M99", "M98"]


def test_risks_15_points_out_pass_as_chance_in_24_cohorts_of_40_but_not_in_200(rows):
    def refused(cohorts):
        sample = rows[rows.id_student.astype(int) < 4 * cohorts]
        return "Calibration" in refusals(sample.assign(risk=expit(sample.logit + 0.9)))

    assert not refused(24)
    assert refused(len(judged(200, 40)))


@pytest.mark.parametrize(("length", "days"), [(269, {14, 28, 56, 84, 112, 168}), (41, {14, 28}), (13, {6})])
def test_a_course_is_judged_on_days_that_it_has(model, dataset, monkeypatch, length, days):
    tables = dataset.cohort("AAA_2023J")
    course = replace(tables.course, length=length)
    monkeypatch.setattr(dataset, "cohort", lambda name: replace(tables, course=course))
    assert set(score_held_out(model, dataset, [course], 0.5, PromotionSettings()).day) == days


def test_a_day_that_few_students_reach_is_left_out_of_the_mean(rows):
    few = rows.head(6).assign(day=168)
    assert set(on_days_with_enough(pd.concat([rows, few])).day) == {14, 56}
    assert len(on_days_with_enough(few)) == 6
