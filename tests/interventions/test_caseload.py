from datetime import date, timedelta

import pandas as pd
import pytest
from pydantic import ValidationError

from nesydrop.interventions.caseload import plan_caseload, raised_in
from nesydrop.settings.caseload import CaseloadSettings

TONIGHT = date(2024, 12, 10)


def table(rows, columns):
    return pd.DataFrame(list(rows), columns=columns.split()).assign(code_presentation="2024J")


def ago(days):
    return (TONIGHT - timedelta(days)).isoformat()


def plan(routes, history=(), contacts=(), **settings):
    return plan_caseload(
        [table(routes, "code_module id_student severity risk")],
        TONIGHT,
        table(history, "code_module id_student severity as_of"),
        table(contacts, "code_module id_student outcome date"),
        CaseloadSettings(**settings),
    )


def statuses(*tables, **settings):
    return {
        f"{row.code_module}{row.id_student}": row.status for row in plan(*tables, **settings).itertuples()
    }


def test_priority_is_by_severity_then_risk_then_identifier_whatever_the_order_given():
    routes = [("A", "1", "gentle", 0.9), ("A", "3", "urgent", 0.6), ("A", "2", "urgent", 0.6)]
    routes += [("A", "4", "urgent", 0.7), ("B", "5", "gentle", 0.5)]
    caseload = plan(routes, capacity=2)
    assert caseload.id_student.tolist() == ["4", "2", "3", "1", "5"]
    assert caseload.priority.tolist() == [1, 2, 3, 4, 1]
    assert caseload.status.tolist() == ["new", "new", "over_capacity", "over_capacity", "new"]
    pd.testing.assert_frame_equal(plan(routes[::-1], capacity=2), caseload)


def test_a_cohorts_capacity_beats_its_modules_which_beats_the_default():
    routes = [(module, f"{module}{n}", "gentle", 0.6) for module in "ABC" for n in range(5)]
    caseload = plan(routes, capacity=1, capacities={"A": 2, "B": 2, "B_2024J": 3})
    assert raised_in(caseload).code_module.value_counts().to_dict() == {"A": 2, "B": 3, "C": 1}


@pytest.mark.parametrize(
    ("raises", "contacts", "status"),
    [
        ([], [], "new"),
        ([("standard", 1)], [], "continuing"),
        ([("urgent", 1)], [], "continuing"),
        ([("gentle", 1)], [], "escalated"),
        ([("standard", 30), ("gentle", 1)], [], "continuing"),
        ([("standard", 56)], [], "continuing"),
        ([("standard", 57)], [], "new"),
        ([("standard", 0), ("urgent", -1)], [("contacted", -1)], "new"),
        ([], [("contacted", 0)], "recently_contacted"),
        ([("gentle", 20)], [("contacted", 13)], "recently_contacted"),
        ([("gentle", 20)], [("contacted", 14)], "escalated"),
        ([("standard", 20)], [("contacted", 14)], "follow_up"),
        ([("standard", 20), ("standard", 1)], [("contacted", 15)], "continuing"),
        ([("standard", 20)], [("contacted", 19), ("dismissed", 13)], "dismissed"),
        ([("standard", 20)], [("dismissed", 14)], "continuing"),
        ([], [("dismissed", 14)], "new"),
    ],
)
def test_status_follows_from_raises_and_contacts_so_many_days_ago(raises, contacts, status):
    history, contacts = ([("A", "1", what, ago(days)) for what, days in rows] for rows in (raises, contacts))
    assert statuses([("A", "1", "standard", 0.7)], history, contacts) == {"A1": status}


def test_those_already_handled_leave_their_place_to_the_next():
    routes = [("A", student, "gentle", 0.6) for student in "1234"]
    found = statuses(routes, [("A", "1", "gentle", ago(1))], [("A", "2", "contacted", ago(1))], capacity=1)
    assert found == {"A1": "continuing", "A2": "recently_contacted", "A3": "new", "A4": "over_capacity"}


def test_a_follow_up_waits_for_those_never_raised():
    routes = [("A", "1", "urgent", 0.9), ("A", "2", "gentle", 0.6)]
    found = statuses(routes, [], [("A", "1", "contacted", ago(20))], capacity=1)
    assert found == {"A1": "continuing", "A2": "new"}


def test_a_person_on_two_modules_is_raised_once_where_the_need_is_greater():
    routes = [("A", "1", "gentle", 0.9), ("B", "1", "urgent", 0.8), ("A", "2", "gentle", 0.6)]
    assert statuses(routes, capacity=1) == {"A1": "other_module", "A2": "new", "B1": "new"}
    assert statuses(routes, [("B", "1", "urgent", ago(1))])["A1"] == "other_module"
    assert statuses(routes, [], [("A", "1", "contacted", ago(1))])["B1"] == "recently_contacted"


def test_a_module_with_room_takes_a_person_only_if_it_sees_them_at_their_worst():
    full = [("A", "0", "urgent", 0.95), ("A", "1", "urgent", 0.9)]
    equal = statuses([*full, ("B", "1", "urgent", 0.8)], capacity=1)
    assert equal == {"A0": "new", "A1": "other_module", "B1": "new"}
    milder = statuses([*full, ("B", "1", "gentle", 0.8)], capacity=1)
    assert milder == {"A0": "new", "A1": "over_capacity", "B1": "other_module"}


@pytest.mark.parametrize("days", [900, 0, -5])
def test_an_opt_out_holds_on_every_module_whatever_its_date(days):
    routes = [("A", "1", "urgent", 0.9), ("B", "1", "urgent", 0.9), ("A", "2", "gentle", 0.6)]
    caseload = plan(routes, [], [("C", "1", "opted_out", ago(days))])
    assert caseload[["id_student", "priority"]].to_numpy().tolist() == [["2", 1]]


def test_a_night_without_cohorts_raises_nobody():
    assert raised_in(plan_caseload([], TONIGHT, None, None, CaseloadSettings())).empty


def test_a_cool_down_cannot_outlast_the_memory():
    with pytest.raises(ValidationError, match="memory_days must be more"):
        CaseloadSettings(cool_down_days=60)


def test_a_module_with_no_capacity_does_not_silence_a_student_on_another():
    routes = [("A", "1", "urgent", 0.9), ("B", "1", "standard", 0.7)]
    assert statuses(routes, capacities={"A": 0}) == {"A1": "other_module", "B1": "new"}
