"""A case, how it ends, and the ledger that holds every case."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date, timedelta
from types import SimpleNamespace
from typing import Any

import pandas as pd

from nesydrop.cache import content_hash
from nesydrop.interventions.capacity import WorkingDays
from nesydrop.interventions.contacts import OPTING, among, by_person
from nesydrop.interventions.terms import Ending, Outcome, Queue, Status
from nesydrop.settings import CaseloadSettings
from nesydrop.tables.schema import COHORT

BY_STAFF = frozenset(Outcome)
BACK = "Back after a silence."


def shifted(day: str, days: int) -> str:
    return (date.fromisoformat(day) + timedelta(days)).isoformat()


@dataclass(frozen=True, kw_only=True)
class Case:
    """One request that staff reach one person, who never has two open. Dates are ISO text, or empty."""

    case_id: str
    code_module: str
    code_presentation: str
    id_student: str
    tutor: str = ""
    queue: str
    opened_on: str
    raised_on: str = ""
    """The night on which it took one of the tutors' places. A check-in takes none."""
    severity: str
    intervention: str = ""
    risk: float = float("nan")
    """With the severity and intervention, as it was when the case opened."""
    answered_on: str = ""
    """The date of the first record by staff, if only of no reply."""
    closed_on: str = ""
    outcome: str = ""
    """An `Outcome` or an `Ending`, and empty while it is open."""
    status: str
    note: str = ""
    """With the status, why it was opened."""
    in_queue_since: str
    out_of_risk_since: str = ""
    records_after: str
    """When the last record that was known at its opening was received. Only later ones can answer it."""

    @classmethod
    def opened(cls, student: Any, night: str, status: Status, note: str, records_after: str) -> "Case":
        queue = Queue.CHECK_IN if status is Status.CHECK_IN else Queue.TUTOR
        return cls(
            case_id=case_id(student.id_student, night, queue),
            code_module=student.code_module,
            code_presentation=student.code_presentation,
            id_student=student.id_student,
            tutor=student.tutor,
            queue=queue,
            opened_on=night,
            raised_on=night if queue is Queue.TUTOR else "",
            severity=student.severity,
            intervention=student.intervention,
            risk=student.risk,
            status=status,
            note=note,
            in_queue_since=night,
            records_after=records_after,
        )

    @property
    def cohort(self) -> str:
        return f"{self.code_module}_{self.code_presentation}"

    def ended(self, outcome: str, night: str) -> "Case":
        """An empty `outcome` opens it again."""
        return replace(self, outcome=outcome, closed_on=outcome and (self.closed_on or night))

    def answers(self, records: Sequence[Any], settings: CaseloadSettings) -> list[Any]:
        """Those of the person's standing records that are about this case.

        That includes a contact made just before it opened and handed in after, which would have prevented it.
        The check-in that brought a student back would not have.
        """
        first = shifted(self.opened_on, 0 if self.note == BACK else -settings.cool_down_days)
        last = shifted(self.closed_on, 1) if self.outcome and self.outcome not in BY_STAFF else "9999"
        return [r for r in records if r.received_at > self.records_after and first < r.date <= last]

    def age(self, answers: Sequence[Any], as_of: date, days: WorkingDays) -> int:
        """Working days for which it has waited in its queue since anyone last tried to reach the student."""
        since = max([self.in_queue_since, *(shifted(record.date, -1) for record in answers)])
        return days.between(date.fromisoformat(since), as_of)


def case_id(student: str, night: str, queue: Queue) -> str:
    """The same when a night is run again. The letter keeps a spreadsheet from taking it for a number."""
    return f"c{content_hash([student, night, queue])[:12]}"


def after_records(case: Case, answers: Sequence[Any], is_opted_out: bool, night: str) -> Case:
    """The case as staff's records leave it. The latest decides, so a correction or an undo can reopen it."""
    if not (answers or is_opted_out or case.answered_on or case.outcome in BY_STAFF):
        return case
    answered_on = min(answers[0].date, case.answered_on or shifted(night, 1)) if answers else ""
    case = replace(case, answered_on=answered_on and max(answered_on, case.opened_on))
    outcome = answers[-1].outcome if answers else ""
    # A tutor tries again. A check-in is one message.
    if outcome == Outcome.NO_REPLY and (case.queue == Queue.TUTOR or _predates_check_in(case, answers[-1])):
        outcome = ""
    if case.outcome and case.outcome not in BY_STAFF:
        # A file handed in late shows that it never lapsed.
        return case.ended(outcome, night) if outcome and case.outcome == Ending.LAPSED else case
    return case.ended(outcome or (Outcome.OPTED_OUT if is_opted_out else ""), night)


def _predates_check_in(case: Case, record: Any) -> bool:
    return bool(case.raised_on) and record.date <= case.in_queue_since


def after_scores(case: Case, student: Any, night: str, settings: CaseloadSettings) -> Case:
    """An open case, given tonight's row of the enrolment that it now belongs to."""
    if student.cohort != case.cohort:
        case = replace(case, in_queue_since=night, **{name: getattr(student, name) for name in COHORT})
    out_of_risk_since = "" if student.at_risk else case.out_of_risk_since or night
    case = replace(case, tutor=student.tutor, out_of_risk_since=out_of_risk_since)
    if out_of_risk_since and shifted(out_of_risk_since, settings.recovery_days) <= night:
        return case.ended(Ending.RECOVERED, night)
    if case.queue == Queue.TUTOR and student.silent and student.at_risk:
        return replace(case, queue=Queue.CHECK_IN, in_queue_since=night)
    if case.queue == Queue.CHECK_IN and not student.silent:
        # One that has had a place keeps it. Otherwise the student goes to the front of the tutors' queue.
        if case.raised_on:
            return replace(case, queue=Queue.TUTOR, in_queue_since=night)
        return case.ended(Ending.CAME_BACK, night)
    return case


STATE = [column.name for column in fields(Case)]
CASE_COLUMNS = STATE[: STATE.index("outcome") + 1]
"""What is published of a case."""
TALLIES = ["students", "earned", "places", "raised", "waiting", "open", "check_ins", "overdue", "balance"]
DRAW_COLUMNS = [*COHORT, "id_student", "as_of", "until", "chance", "is_offered", "risk"]
_TYPES = dict.fromkeys(TALLIES, "int64") | dict.fromkeys(("risk", "earned", "balance", "chance"), "float64")


def table(rows: Iterable[Any], columns: list[str]) -> pd.DataFrame:
    """Rows of the ledger, typed alike whether there are any or none."""
    types = _TYPES | {"is_offered": "bool"}
    return pd.DataFrame(list(rows), columns=columns).astype(
        {name: types.get(name, "str") for name in columns}
    )


def cohort_names(rows: pd.DataFrame) -> pd.Series:
    return rows.code_module + "_" + rows.code_presentation


@dataclass(frozen=True)
class Ledger:
    """All that nights have decided. Rows are added in order of `as_of`, the night that decided them."""

    history: pd.DataFrame = field(default_factory=lambda: table([], ["as_of", *STATE]))
    """A case's whole state, each time that it changed."""
    places: pd.DataFrame = field(default_factory=lambda: table([], ["as_of", *COHORT, *TALLIES]))
    """Each cohort's capacity and backlog on each night."""
    draws: pd.DataFrame = field(default_factory=lambda: table([], DRAW_COLUMNS))
    """The trial's lottery."""

    @property
    def last_night(self) -> str:
        return max((rows.as_of.iloc[-1] for rows in (self.history, self.places) if len(rows)), default="")

    def cases(self, night: str = "9999") -> pd.DataFrame:
        """Every case as it stood after `night`. A person's latest comes last."""
        return self.history[self.history.as_of <= night].drop_duplicates("case_id", keep="last")

    def extended(
        self, night: str, cases: Iterable[Case], places: pd.DataFrame, draws: pd.DataFrame
    ) -> "Ledger":
        states = table(({"as_of": night, **vars(case)} for case in cases), ["as_of", *STATE])
        pairs = ((self.history, states), (self.places, places), (self.draws, draws))
        return Ledger(*(pd.concat(pair, ignore_index=True) for pair in pairs))

    def rewound(self, night: str, cohorts: Collection[str], contacts: pd.DataFrame) -> "Ledger":
        """Without what the latest night decided in these cohorts, but for cases that staff acted on."""
        if night != self.last_night:
            return self
        tonight = self.history[self.history.as_of == night]
        opened = tonight[tonight.opened_on == night].merge(contacts, on="id_student")
        kept = {
            *opened.id_student[opened.received_at > opened.records_after],
            *tonight.id_student[~cohort_names(tonight).isin(cohorts)],
        }

        def rest(rows: pd.DataFrame) -> pd.DataFrame:
            latest = rows[rows.as_of == night]
            latest = latest[cohort_names(latest).isin(cohorts)]
            spared = latest.id_student.isin(kept) if "id_student" in rows else pd.Series(False, latest.index)
            return rows.drop(index=latest.index[~spared])

        return Ledger(rest(self.history), rest(self.places), rest(self.draws))

    def without(self, people: Collection[str]) -> "Ledger":
        history, draws = (rows[~rows.id_student.isin(people)] for rows in (self.history, self.draws))
        return Ledger(history, self.places, draws)

    def since(self, first_kept: str) -> "Ledger":
        """Without the cases that had ended by then. The trial's draws stay, as its answer takes years."""
        cases = self.cases()
        ended = cases.loc[(cases.outcome != "") & (cases.closed_on < first_kept), "case_id"]
        history = self.history[~among(self.history.case_id, set(ended))]
        return Ledger(history, self.places[self.places.as_of >= min(first_kept, self.last_night)], self.draws)


def ledger_of_raises(raises: pd.DataFrame, last_night: str, contacts: pd.DataFrame) -> Ledger:
    """The cases that 0.1.0's raises stand for, as it kept only who was raised, when and how urgently.

    A person's last raise is open, for the next night to review. Each earlier one ended by the one after.
    """
    raises = raises.sort_values(["as_of", "id_student"]).drop_duplicates(["as_of", "id_student"])
    following = raises.groupby("id_student").as_of.shift(-1).fillna("")
    records = by_person(contacts[~contacts.outcome.isin(OPTING)].itertuples())
    states = []
    for row, until in zip(raises.itertuples(), following, strict=True):
        student = SimpleNamespace(**row._asdict(), tutor="", intervention="", risk=float("nan"))
        night = student.as_of
        case = Case.opened(student, night, Status.NEW, "", records_after=night)
        states.append({"as_of": night, **vars(case)})
        if until:
            answers = [record for record in records[case.id_student] if night <= record.date <= until]
            case = after_records(case, answers, False, until)
            states.append({"as_of": until, **vars(case.ended(case.outcome or Ending.LAPSED, until))})
    history = table(states, ["as_of", *STATE]).sort_values("as_of", kind="stable", ignore_index=True)
    # A row of no cohort, to mark the last night even if it raised nobody.
    places = table([(last_night, "", "", *[0] * len(TALLIES))], ["as_of", *COHORT, *TALLIES])
    return Ledger(history, places)
