"""Fourteen nights in a row, each remembering those before."""

from datetime import date, timedelta

import pandas as pd
import pytest

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.interventions.caseload import plan_caseload, raised_in
from nesydrop.interventions.routing import route
from nesydrop.model.scoring import score_snapshot
from nesydrop.settings.caseload import CaseloadSettings

SETTINGS = CaseloadSettings(capacity=3)
RANK = {"gentle": 0, "standard": 1, "urgent": 2}


@pytest.fixture(scope="module")
def routes(model, dataset):
    cohorts = [dataset.cohort(name) for name in ("AAA_2024J", "BBB_2024J")]
    timelines = [build_timeline(tables, model.cohort_settings) for tables in cohorts]
    return {
        date(2024, 10, 1) + timedelta(day): [
            route(score_snapshot(model, cut(each, day))) for each in timelines
        ]
        for day in range(49, 63)
    }


@pytest.fixture(scope="module")
def nights(routes):
    history, caseloads = None, {}
    for as_of, tonight in routes.items():
        caseloads[as_of] = plan_caseload(tonight, as_of, history, None, SETTINGS)
        history = pd.concat([history, raised_in(caseloads[as_of])])
    return caseloads


def test_each_night_fills_each_cohorts_capacity_in_priority_order(nights):
    for caseload in nights.values():
        for _, cohort in caseload.groupby("code_module"):
            waiting = cohort.priority[cohort.status == "over_capacity"]
            assert cohort.raised.sum() == SETTINGS.capacity
            assert waiting.empty or cohort.priority[cohort.raised].max() < waiting.min()


def test_the_backlog_is_worked_through(nights):
    first, *_, last = (night.id_student[night.status == "over_capacity"] for night in nights.values())
    assert last.isin(first).sum() < len(first) / 2


def test_nobody_is_raised_twice_unless_their_severity_rose(nights):
    raises = pd.concat(nights.values()).query("raised")
    assert "escalated" in set(raises.status)
    for _, person in raises.groupby("id_student"):
        assert (person.severity.map(RANK).diff().dropna() > 0).all()
        assert person.status.tolist() == ["new"] + ["escalated"] * (len(person) - 1)


def test_any_night_run_again_gives_the_same_list(routes, nights):
    history = pd.concat(map(raised_in, nights.values()))
    for as_of, caseload in nights.items():
        pd.testing.assert_frame_equal(plan_caseload(routes[as_of], as_of, history, None, SETTINGS), caseload)
