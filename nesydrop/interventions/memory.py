"""What earlier nights and staff have already done about each person."""

from datetime import date, timedelta
from typing import Any, NamedTuple

import pandas as pd

from nesydrop.interventions.contacts import merge_contacts
from nesydrop.interventions.terms import SEVERITY_RANK, Outcome, Status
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
