"""The caseload: whom staff are asked to contact tonight, across every cohort."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import pandas as pd

from nesydrop.interventions.contacts import merge_contacts, opted_out
from nesydrop.interventions.terms import RAISED, SEVERITY_RANK, Outcome, Status
from nesydrop.settings.caseload import CaseloadSettings
from nesydrop.tables.schema import COHORT

HISTORY_COLUMNS = [*COHORT, "id_student", "as_of", "severity"]


class NotedStatus(NamedTuple):
    status: Status
    note: str

    @classmethod
    def elsewhere(cls, what: str, cohort: tuple[str, str]) -> "NotedStatus":
        return cls(Status.OTHER_MODULE, f"{what} in {'_'.join(cohort)}.")


class Memory:
    """It is of people, not enrolments: a contact on one module counts on all of them.

    It holds raises from before `as_of` and contacts up to it, so a night run again finds the same memory.
    """

    def __init__(
        self,
        as_of: date,
        history: pd.DataFrame | None,
        contacts: pd.DataFrame | None,
        settings: CaseloadSettings,
    ) -> None:
        tonight, horizon = as_of.isoformat(), (as_of - timedelta(settings.memory_days)).isoformat()
        self._cooled_by = (as_of - timedelta(settings.cool_down_days)).isoformat()

        history = pd.DataFrame(history, columns=HISTORY_COLUMNS).astype(str)
        history = history[history.as_of.between(horizon, tonight, inclusive="left")]
        self._last_raise = _last(history, ["as_of"])
        self._worst_raise = _last(
            history.assign(level=history.severity.map(SEVERITY_RANK)), ["level", "as_of"]
        )
        contacts = merge_contacts(contacts)
        self._last_contact = _last(contacts[contacts.date.between(horizon, tonight)], ["date", "outcome"])

    def status_of(self, person: str, cohort: tuple[str, str], level: int) -> NotedStatus:
        """The status that an at-risk enrolment of this severity rank would have if capacity were no limit."""
        contact, last, worst = (
            kept.get(person) for kept in (self._last_contact, self._last_raise, self._worst_raise)
        )
        handled = f"{Outcome(contact.outcome).label} on {contact.date}" if contact else ""
        contacted = contact and contact.outcome == Outcome.CONTACTED
        if contact and contact.date > self._cooled_by:
            return NotedStatus(Status.RECENTLY_CONTACTED if contacted else Status.DISMISSED, f"{handled}.")
        if worst and level > worst.level:
            return NotedStatus(
                Status.ESCALATED, f"Worse than on {worst.as_of}, when raised as {worst.severity}."
            )
        if contact and contacted and not (last and last.as_of > contact.date):
            return NotedStatus(Status.FOLLOW_UP, f"{handled}, and still at risk.")
        if not last:
            return NotedStatus(Status.NEW, handled and f"{handled}.")
        if (raised_by := (last.code_module, last.code_presentation)) != cohort:
            return NotedStatus.elsewhere(f"Raised on {last.as_of}", raised_by)
        since = handled if contact and contact.date >= last.as_of else "No contact recorded since"
        return NotedStatus(Status.CONTINUING, f"Raised on {last.as_of}. {since}.")


def _last(rows: pd.DataFrame, order: list[str]) -> dict[str, Any]:
    return {row.id_student: row for row in rows.sort_values([*order, *COHORT]).itertuples()}


ROUTE_COLUMNS = [*COHORT, "id_student", "risk", "intervention", "severity", "basis", "trigger"]


def plan_caseload(
    routes: Sequence[pd.DataFrame],
    as_of: date,
    history: pd.DataFrame | None,
    contacts: pd.DataFrame | None,
    settings: CaseloadSettings,
) -> pd.DataFrame:
    """The routes of everyone who has not opted out, with a priority and a status, by cohort and priority.

    Priority is by severity, then risk, then identifier, and does not depend on what staff have done.
    """
    cases = pd.concat(routes) if len(routes) else pd.DataFrame(columns=ROUTE_COLUMNS)
    cases = cases[~cases.id_student.isin(opted_out(contacts))]
    cases = cases.assign(level=cases.severity.map(SEVERITY_RANK)).sort_values(
        ["level", "risk", "id_student", *COHORT],
        ascending=[False, False, True, True, True],
        ignore_index=True,
    )
    statuses = _allocate(cases, Memory(as_of, history, contacts, settings), settings)
    cases = cases.assign(
        as_of=as_of.isoformat(),
        priority=cases.groupby(COHORT).cumcount() + 1,
        status=pd.array([noted.status.value for noted in statuses], dtype="str"),
        status_note=pd.array([noted.note for noted in statuses], dtype="str"),
    )
    cases = cases.assign(raised=cases.status.isin(RAISED)).drop(columns="level")
    return cases.sort_values([*COHORT, "priority"], ignore_index=True)


def raised_in(caseload: pd.DataFrame) -> pd.DataFrame:
    """What later nights need to remember of this one."""
    return caseload.loc[caseload.raised, HISTORY_COLUMNS].reset_index(drop=True)


def _allocate(cases: pd.DataFrame, memory: Memory, settings: CaseloadSettings) -> list[NotedStatus]:
    """Fill each cohort's capacity from `cases`, which are in order of need."""
    people, levels = cases.id_student.tolist(), cases.level.tolist()
    cohorts = list(zip(cases.code_module.tolist(), cases.code_presentation.tolist(), strict=True))
    statuses = list(map(memory.status_of, people, cohorts, levels))
    # A cohort with no capacity will never raise anyone, so nobody waits for it.
    staffed_first = sorted(range(len(people)), key=lambda row: settings.capacity_of(*cohorts[row]) == 0)
    worst = {people[row]: row for row in reversed(staffed_first)}
    due = [row for row, noted in enumerate(statuses) if noted.status in RAISED]
    # Follow-ups take only the places left over, or they would keep the backlog waiting for ever.
    due.sort(key=lambda row: statuses[row].status is Status.FOLLOW_UP)

    taken: Counter[tuple[str, str]] = Counter()
    raised: dict[str, int] = {}
    for row in due:
        person, cohort = people[row], cohorts[row]
        has_room = taken[cohort] < settings.capacity_of(*cohort)
        if has_room and person not in raised and levels[row] == levels[worst[person]]:
            taken[cohort] += 1
            raised[person] = row

    for row in due:
        person, (status, note) = people[row], statuses[row]
        if person in raised:
            if raised[person] != row:
                statuses[row] = NotedStatus.elsewhere("Raised tonight", cohorts[raised[person]])
        elif levels[row] < levels[worst[person]]:
            statuses[row] = NotedStatus.elsewhere("More severe", cohorts[worst[person]])
        elif status is Status.FOLLOW_UP:
            statuses[row] = NotedStatus(Status.CONTINUING, note)
        else:
            statuses[row] = NotedStatus(Status.OVER_CAPACITY, f"{note} Waiting for a place.".lstrip())
    return statuses
