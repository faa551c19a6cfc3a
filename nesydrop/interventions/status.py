"""Where a listed student stands, given their last case and what staff have recorded."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from nesydrop.interventions.cases import BACK, Case, shifted
from nesydrop.interventions.terms import REACHED, SEVERITY_RANK, Ending, Outcome, Queue, Status
from nesydrop.settings import CaseloadSettings


class Turn(IntEnum):
    """Who gets a place first. Within each, the order is by `priority_score`."""

    CAME_BACK = 0
    FIRST_TIME = 1
    LAPSED = 2
    FOLLOW_UP = 3


class NotedStatus(NamedTuple):
    status: Status
    note: str = ""
    turn: Turn = Turn.FIRST_TIME


def status_of_case(case: Case, answers: Sequence[Any], night: str) -> NotedStatus:
    """The status of the enrolment that an open case belongs to."""
    if case.raised_on == night:
        return NotedStatus(Status(case.status), case.note)
    notes = [
        case.raised_on and f"Raised on {case.raised_on}.",
        case.raised_on and case.queue == Queue.CHECK_IN and "Has gone silent since.",
        answers and _recorded(answers[-1]),
        case.out_of_risk_since and f"Not at risk since {case.out_of_risk_since}.",
    ]
    status = Status.CONTINUING if case.queue == Queue.TUTOR else Status.CHECK_IN
    return NotedStatus(status, " ".join(str(note) for note in notes if note))


def status_due(
    student: Any, case: Case | None, records: Sequence[Any], night: str, settings: CaseloadSettings
) -> NotedStatus:
    """The status that any other at-risk enrolment would have if places were no limit.

    `case` is the person's latest within `memory_days`, and `records` are their standing contacts.
    """
    # A check-in never lapses, so it must not keep someone from a tutor where they are still studying.
    if case and not case.outcome and (case.queue == Queue.TUTOR or student.silent):
        return NotedStatus(Status.OTHER_MODULE, f"Has an open case in {case.cohort}.")
    check_in = case if case and case.queue == Queue.CHECK_IN else None
    if check_in and not student.silent and _was_only_written_to(check_in, records, settings):
        if check_in.cohort == student.cohort:
            return NotedStatus(Status.NEW, BACK, Turn.CAME_BACK)
        records = [record for record in records if record.received_at <= check_in.records_after]

    record = records[-1] if records and records[-1].date >= shifted(night, -settings.memory_days) else None
    recorded = _recorded(record) if record else ""
    if record and record.date > shifted(night, -settings.cool_down_days):
        if record.outcome in REACHED:
            return NotedStatus(Status.RECENTLY_CONTACTED, recorded)
        if record.outcome == Outcome.DISMISSED:
            return NotedStatus(Status.DISMISSED, recorded)
    if student.silent:
        is_sent = check_in and check_in.answered_on and check_in.outcome != Ending.CAME_BACK
        return NotedStatus(Status.CONTINUING, recorded) if is_sent else NotedStatus(Status.CHECK_IN)
    if case and case.raised_on and SEVERITY_RANK[student.severity] > SEVERITY_RANK[case.severity]:
        return NotedStatus(
            Status.ESCALATED, f"Worse than on {case.raised_on}, when raised as {case.severity}."
        )
    if case and case.outcome == Ending.LAPSED and not (record and record.date > case.closed_on):
        return NotedStatus(Status.NEW, f"Raised on {case.raised_on}, and not reached.", Turn.LAPSED)
    if record and record.outcome in REACHED:
        return NotedStatus(Status.FOLLOW_UP, f"{recorded} Still at risk.", Turn.FOLLOW_UP)
    if (case and case.outcome == Outcome.DISMISSED) or (
        check_in and record and record.outcome == Outcome.DISMISSED
    ):
        return NotedStatus(Status.CONTINUING, recorded)
    return NotedStatus(Status.NEW, recorded)


def _was_only_written_to(check_in: Case, records: Sequence[Any], settings: CaseloadSettings) -> bool:
    """Sending a check-in starts no cool-down, or it would keep from a tutor whoever it brought back."""
    later = [r for r in records if r.received_at > check_in.records_after and r.outcome != Outcome.NO_REPLY]
    sent = [r for r in check_in.answers(later, settings) if r.outcome == Outcome.CONTACTED]
    return later == sent[:1]


def _recorded(record: Any) -> str:
    return f"{Outcome(record.outcome).label} on {record.date}."
