import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from nesydrop.interventions.caseload import decide
from nesydrop.interventions.cases import Ledger, ledger_of_raises
from nesydrop.interventions.contacts import as_contacts
from nesydrop.settings import CaseloadSettings
from tests.interventions.service import SUNDAY, Service, cohort, day, student

ONE, SILENT, OTHER = student("1"), student("1", silent=True), student("0", 0.1)


@pytest.fixture
def service():
    """Student 1 was raised on night 0."""
    service = Service(capacity=1)
    service.night(0, [ONE])
    return service


def test_the_queue_is_by_priority_score_and_the_silent_take_no_place():
    students = [
        student("1", 0.9, priority_score=0.2),
        student("2", 0.6),
        student("3", 0.6),
        student("4", 0.2),
    ]
    students += [student("5", 0.99, silent=True, priority_score=np.nan), student("6", 0.95, withdrawn=True)]
    rows = Service(capacity=1).night(0, students[::-1])
    assert rows[["id_student", "priority", "queue", "status", "raised", "open"]].to_numpy().tolist() == [
        ["2", 1, "tutor", "new", True, True],
        ["3", 2, "tutor", "over_capacity", False, False],
        ["1", 3, "tutor", "over_capacity", False, False],
        ["5", 4, "check_in", "check_in", False, True],
    ]


def test_an_unanswered_case_stays_in_view_becomes_overdue_lapses_and_then_takes_a_spare_place(service):
    students = [ONE, *cohort(3)]
    rows = [service.night(night, students).loc["A1"] for night in (6, 7, 20, 21, 22)]
    assert [(row.status, row.open, row.overdue) for row in rows] == [
        ("continuing", True, False),
        ("continuing", True, True),
        ("continuing", True, True),
        ("new", True, False),
        ("continuing", True, False),
    ]
    assert service.cases.query("id_student == '1'").outcome.tolist() == ["lapsed", ""]


def test_a_case_keeps_its_row_while_the_risk_is_low_and_ends_after_a_week_of_that(service):
    low = [student("1", 0.3)]
    for night, students in ((1, low), (5, [ONE]), (6, low)):
        service.night(night, students)
    assert service.night(12, low).status_note.A1.endswith(f"Not at risk since {day(6)}.")
    assert service.night(13, low).empty
    assert service.cases[["outcome", "closed_on"]].to_numpy().tolist() == [["recovered", day(13)]]


@pytest.mark.parametrize(
    ("students", "ending"),
    [
        ([OTHER], "left"),
        ([student("1", withdrawn=True)], "left"),
        ([student("1", 0.2, "B")], "course_ended"),
    ],
)
def test_a_case_ends_with_the_enrolment(service, students, ending):
    assert service.night(1, students).empty
    assert service.outcomes == [ending]


def test_a_case_follows_a_move_of_module_and_a_change_of_tutor(service):
    (before,) = service.cases.case_id
    row = service.night(1, [OTHER, student("1", 0.3, "B", tutor="bo")]).loc["B1"]
    assert (row.case_id, row.opened_on, row.status, row.raised) == (before, day(0), "continuing", False)
    assert service.cases[["code_module", "tutor"]].to_numpy().tolist() == [["B", "bo"]]


def test_a_held_back_cohorts_case_is_untouched_but_by_staff(service):
    before = service.cases
    assert service.night(40, [student("1", module="B")], held_back="A").status.B1 == "other_module"
    pd.testing.assert_frame_equal(service.cases, before)
    service.record("1", "opted_out", 41)
    service.night(41, [student("1", module="B")], held_back="A")
    assert service.outcomes == ["opted_out"]


def test_whoever_comes_back_after_a_check_in_is_first_for_a_tutor():
    service = Service(capacity=1)
    service.night(0, [SILENT])
    service.record("1", "contacted", 1)
    assert [service.night(night, [SILENT]).open.A1 for night in (1, 20)] == [False, False]
    service = Service(capacity=1)
    service.night(0, [SILENT, student("2", silent=True)])
    service.record("1", "contacted", 1)
    rows = service.night(2, [ONE, student("2", 0.6), *cohort(1)])
    assert rows.status.to_dict() == {"AA0000": "over_capacity", "A1": "new", "A2": "over_capacity"}
    assert service.night(3, [ONE, student("2", 0.6), *cohort(1)]).raised.A2
    assert sorted(service.outcomes) == ["", "", "came_back", "contacted"]


def test_a_check_in_recorded_late_does_not_end_the_case_of_someone_whom_it_brought_back():
    service = Service(capacity=1)
    service.night(0, [SILENT])
    assert service.night(2, [ONE]).raised.A1
    service.record("1", "contacted", 1)
    assert service.night(3, [ONE]).open.A1
    service.record("1", "contacted", 3)
    assert service.night(4, [ONE]).status.A1 == "recently_contacted"


@pytest.mark.parametrize("outcome", ["contacted", "dismissed"])
def test_a_check_in_on_one_module_keeps_nobody_from_a_tutor_on_another(outcome):
    service, both = Service(capacity=1), [SILENT, student("1", module="B")]
    first = service.night(0, [*both, student("2", 0.9, "B")])
    assert first.status.to_dict() == {"A1": "check_in", "B2": "new", "B1": "over_capacity"}
    assert service.night(1, both).status.to_dict() == {"A1": "other_module", "B1": "new"}
    assert service.cases.query("id_student == '1'").outcome.tolist() == ["came_back", ""]
    service.record("1", outcome, 2, "B")
    for night in (16, 17):
        rows = service.night(night, [*both, student(str(night), 0.6, "B")])
        assert (rows.status.A1, rows.status.B1) == ("check_in", "continuing")


def test_a_tutors_case_moves_to_the_check_in_and_back_without_a_second_place(service):
    service.record("1", "no_reply", 1)
    rows = [service.night(night, [row]).loc["A1"] for night, row in ((2, SILENT), (40, SILENT), (41, ONE))]
    assert [(row.queue, row.open, row.raised) for row in rows] == [
        ("check_in", True, False),
        ("check_in", True, False),
        ("tutor", True, False),
    ]
    assert len(service.cases) == 1


@pytest.mark.parametrize(
    ("records", "night", "status", "outcome"),
    [
        (["contacted"], 0, "recently_contacted", "contacted"),
        (["contacted"], 14, "recently_contacted", "contacted"),
        (["contacted"], 15, "follow_up", "contacted"),
        (["referred"], 1, "recently_contacted", "referred"),
        (["dismissed"], 1, "dismissed", "dismissed"),
        (["dismissed"], 15, "continuing", "dismissed"),
        (["dismissed"], 60, "new", "dismissed"),
        (["no_reply"], 1, "continuing", ""),
        (["dismissed", "contacted"], 1, "recently_contacted", "contacted"),
        (["contacted", "dismissed"], 1, "dismissed", "dismissed"),
        (["contacted", "no_reply"], 1, "continuing", ""),
        (["contacted", "undo"], 1, "continuing", ""),
        (["opted_out", "contacted"], 1, None, "contacted"),
        (["opted_out"], 1, None, "opted_out"),
        (["opted_out", "undo"], 1, "continuing", ""),
        (["opted_out", "opted_in"], 1, "continuing", ""),
    ],
)
def test_the_last_of_a_days_records_decides_though_a_night_ran_between(
    service, records, night, status, outcome
):
    for record in records:
        service.record("1", record, 1)
        service.night(0, [ONE])
    assert service.night(night, [ONE]).status.get("A1") == status
    assert service.outcomes[0] == outcome


def test_a_cool_down_holds_for_someone_who_worsens_who_is_then_escalated(service):
    service.record("1", "contacted", 1)
    worse = [student("1", severity="urgent")]
    assert [service.night(night, worse).status.A1 for night in (14, 15)] == [
        "recently_contacted",
        "escalated",
    ]


def test_a_follow_up_waits_for_those_never_raised(service):
    service.record("1", "contacted", 1)
    assert service.night(20, [ONE, student("2", 0.6)]).status.to_dict() == {"A1": "continuing", "A2": "new"}


def test_a_file_handed_in_late_shows_that_a_case_did_not_lapse(service):
    service.night(21, [ONE, *cohort(2)])
    service.record("1", "contacted", 3)
    service.night(22, [ONE, *cohort(2)])
    assert service.cases.loc[0, ["answered_on", "outcome"]].tolist() == [day(3), "contacted"]


def test_a_person_on_two_modules_has_one_case_where_the_need_is_greater():
    students = [student("1", 0.7), student("1", 0.8, "B"), student("2", 0.6)]
    assert Service(capacity=1).night(0, students).status.to_dict() == {
        "A1": "other_module",
        "A2": "new",
        "B1": "new",
    }
    unstaffed = Service(capacity=1, capacities={"B": 0}).night(0, students)
    assert unstaffed.status.to_dict() == {"A1": "new", "A2": "over_capacity", "B1": "other_module"}


def test_an_opt_out_holds_on_every_module_and_on_earlier_nights(service):
    service.record("1", "opted_out", 9, "C")
    assert service.night(-5, [ONE, student("1", module="B")]).empty


def test_a_backfill_and_an_earlier_night_open_nothing(service):
    before = service.ledger
    assert not service.night(-1, cohort(3)).open.any()
    assert service.night(5, [ONE, *cohort(3)], is_backfill=True).query("open").index.tolist() == ["A1"]
    assert service.ledger is before


def test_the_latest_night_on_corrected_data_replaces_all_but_what_staff_acted_on():
    service = Service(capacity=2)
    service.night(0, [ONE, student("2")])
    service.record("1", "contacted", 1)
    service.night(0, [ONE, student("2", 0.1), *cohort(2)])
    assert service.cases.set_index("id_student").outcome.to_dict() == {"1": "contacted", "A0000": ""}


def test_the_raises_of_0_1_0_become_cases():
    raises = [("1", 0), ("1", 5), ("2", 0), ("2", 5), ("3", 5)]
    raises = pd.DataFrame([student(person, as_of=day(night)) for person, night in raises])
    service = Service(capacity=0)
    service.contacts = as_contacts(
        pd.DataFrame([student(p, date=day(n), outcome="contacted") for p, n in [("1", 2), ("3", 5)]])
    )
    columns = ["code_module", "code_presentation", "id_student", "as_of", "severity"]
    service.ledger = ledger_of_raises(raises[columns], day(6), service.contacts)
    service.night(7, [student(person) for person in "123"])
    assert service.cases.groupby("id_student").outcome.agg(list).to_dict() == {
        "1": ["contacted", ""],
        "2": ["lapsed", ""],
        "3": ["contacted"],
    }


def test_a_night_without_cohorts_raises_nobody():
    assert decide(pd.DataFrame(), [], SUNDAY, Ledger(), as_contacts(), CaseloadSettings()).rows.empty


def test_a_cool_down_cannot_outlast_the_memory():
    with pytest.raises(ValidationError, match="memory_days must be more"):
        CaseloadSettings(cool_down_days=60)


def test_whatever_happens_no_case_is_lost_or_doubled_and_any_night_can_be_run_again():
    random, service, seen, nights = np.random.default_rng(0), Service(weekly_share=0.5), set(), {}
    enrolments = [(module, str(n)) for n in range(40) for module in "AB" if random.random() < 0.7]
    risk, silent = random.random(len(enrolments)), random.random(len(enrolments)) < 0.2
    for night in range(0, 48, 2):
        risk, silent = (
            np.clip(risk + random.normal(0, 0.1, len(risk)), 0, 1),
            silent ^ (random.random(len(risk)) < 0.1),
        )
        students = [
            student(person, risk[n], module, silent=silent[n], tutor=person[-1])
            for n, (module, person) in enumerate(enrolments)
            if n % 50 + 20 > night
        ]
        rows, cases = service.night(night, students), service.cases
        pd.testing.assert_frame_equal(service.night(night, students), rows)
        pd.testing.assert_frame_equal(service.cases, cases)
        nights[night] = students, rows
        seen |= set(rows.case_id[rows.open])
        assert set(cases.case_id) == seen
        assert set(cases.case_id[cases.outcome == ""]) == set(rows.case_id[rows.open])
        assert rows.id_student[rows.open].is_unique
        assert (rows.queue[rows.at_risk & rows.silent] == "check_in").all()
        for row in rows[rows.open].sample(frac=0.1, random_state=random).itertuples():
            outcome = random.choice(["contacted", "no_reply", "dismissed", "referred"])
            service.record(row.id_student, outcome, night + 1, row.code_module)
    assert {"recovered", "left", "came_back", "contacted", "no_reply"} <= set(service.outcomes)
    students, rows = nights[20]
    pd.testing.assert_frame_equal(service.night(20, students), rows)
