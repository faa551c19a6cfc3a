"""The caseload: one night's decisions on whom staff contact, across every cohort."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nesydrop.interventions.capacity import WorkingDays, allowance, share_places
from nesydrop.interventions.cases import (
    CASE_COLUMNS,
    STATE,
    TALLIES,
    Case,
    Ledger,
    after_records,
    after_scores,
    cohort_names,
    shifted,
    table,
)
from nesydrop.interventions.contacts import OPTING, among, by_person, opted_out, standing
from nesydrop.interventions.status import NotedStatus, status_due, status_of_case
from nesydrop.interventions.terms import RAISED, Ending, Queue, Status
from nesydrop.interventions.trial import Lottery
from nesydrop.settings import CaseloadSettings
from nesydrop.tables.course import Course
from nesydrop.tables.schema import COHORT

SHARING_DAYS = 28
"""Tutors' shares of a cohort's places are evened out over this long."""

READ = [*COHORT, "id_student", "risk", "at_risk", "silent", "severity", "intervention", "tutor"]
NO_STUDENTS = pd.DataFrame(columns=[*READ, "priority_score", "withdrawn"], dtype="str").astype(
    {"at_risk": bool}
)
ADDED = ["status", "status_note", "queue", "case_id", "opened_on", "raised_on", "overdue"]


@dataclass(frozen=True)
class Decisions:
    rows: pd.DataFrame
    """The students at risk or with an open case, by cohort and `priority`, as interventions.csv has them."""
    places: pd.DataFrame
    """Each cohort's `TALLIES`."""
    ledger: Ledger
    contacts: pd.DataFrame
    opted_out: frozenset[str]

    @cached_property
    def cases(self) -> pd.DataFrame:
        return self.ledger.cases()[CASE_COLUMNS].sort_values(["opened_on", "case_id"], ignore_index=True)


def decide(
    students: pd.DataFrame,
    courses: Sequence[Course],
    as_of: date,
    ledger: Ledger,
    contacts: pd.DataFrame,
    settings: CaseloadSettings,
    *,
    is_backfill: bool = False,
) -> Decisions:
    """Review the open cases, give out tonight's places, and open the check-ins.

    `students` has the `READ` columns, `priority_score` and `withdrawn` of everyone enrolled in a cohort that
    was scored. Any other of the running `courses` is held back, and only staff's records touch its cases.
    The latest night, run again, replaces its decisions. An earlier one, or a backfill, only shows the cases.
    """
    night, excluded = as_of.isoformat(), opted_out(contacts)
    students = students if len(students) else NO_STUDENTS
    students = students.assign(cohort=cohort_names(students), tutor=students.tutor.fillna(""))
    scored = set(students.cohort.unique())
    students = students[~students.withdrawn.astype(bool)].sort_values(
        ["silent", "priority_score", "risk", "id_student", "cohort"],
        ascending=[True, False, False, True, True],
        ignore_index=True,
    )
    is_live = not is_backfill and night >= ledger.last_night
    if is_live:
        ledger = ledger.rewound(night, scored, contacts)
    known = contacts if is_live else contacts[contacts.date <= night]
    tonight = _Night(students, courses, scored, as_of, ledger, known, excluded, settings)
    if is_live:
        tonight.review_cases()
        tonight.raise_to_tutors()
        tonight.open_check_ins()
    rows = tonight.rows()
    places = tonight.tallies(rows)
    if is_live:
        ledger = ledger.extended(night, tonight.changed, places, tonight.lottery.draws)
    return Decisions(rows.drop(columns="cohort"), places, ledger, contacts, excluded)


class _Night:
    """The working state of `decide`. It is of people: what happens on one module counts on all of theirs."""

    def __init__(
        self,
        students: pd.DataFrame,
        courses: Sequence[Course],
        scored: set[str],
        as_of: date,
        ledger: Ledger,
        contacts: pd.DataFrame,
        excluded: frozenset[str],
        settings: CaseloadSettings,
    ) -> None:
        self.students, self.as_of, self.excluded, self.settings = students, as_of, excluded, settings
        self.night = night = as_of.isoformat()
        self.courses = {course.name: course for course in courses if course.name in scored}
        self.held_back = {course.name for course in courses} - scored
        self.days = {name: WorkingDays(course, settings) for name, course in self.courses.items()}
        self.lottery = Lottery(settings.trial_seed, ledger.draws, night)
        self.changed: list[Case] = []

        cases = ledger.cases(night)
        recent = cases[(cases.outcome == "") | (cases.closed_on >= shifted(night, -settings.memory_days))]
        self.last_case = {row["id_student"]: Case(**row) for row in _records(recent[STATE])}
        raised = cases[cases.raised_on > shifted(night, -SHARING_DAYS)]
        self.raised = Counter(cohort_names(raised[raised.raised_on == night]))
        self.raised_lately = _count_by_tutor(cohort_names(raised), raised.tutor)
        self.group_sizes = _count_by_tutor(students.cohort, students.tutor)

        people = {*self.last_case, *students.id_student[students.at_risk]}
        concerned = students[among(students.id_student, people - excluded)]
        self.listed: list[Any] = list(concerned[["cohort", *READ]].itertuples())
        self.records_after = contacts.received_at.max() if len(contacts) else ""
        records = standing(contacts[among(contacts.id_student, people)])
        records = records[~records.outcome.isin(OPTING)][["id_student", "date", "outcome", "received_at"]]
        self.records = by_person(records.itertuples(index=False))

        earlier = ledger.places[ledger.places.as_of < night].drop_duplicates(COHORT, keep="last")
        balances = zip(map(date.fromisoformat, earlier.as_of), earlier.balance, strict=True)
        last = dict(zip(cohort_names(earlier), balances, strict=True))
        self.allowances = {
            name: allowance(
                course, self.group_sizes[name].total(), as_of, last.get(name), self.days[name], settings
            )
            for name, course in self.courses.items()
        }

    def review_cases(self) -> None:
        enrolments = by_person(self.listed)
        for person, before in self.last_case.items():
            answers = self._answers(before)
            case = after_records(before, answers, person in self.excluded, self.night)
            if not case.outcome and case.cohort not in self.held_back:
                case = self._after_tonight(case, enrolments[person], answers)
            if case is not before and case != before:
                self._keep(case)

    def _after_tonight(self, case: Case, enrolments: list[Any], answers: list[Any]) -> Case:
        """Someone who has left takes the case to their module of greatest need, if they have another."""
        has_ended = case.cohort not in self.courses
        own = [student for student in enrolments if student.cohort == case.cohort]
        others = sorted((s for s in enrolments if s.at_risk or not has_ended), key=lambda s: not s.at_risk)
        if not (own or others):
            return case.ended(Ending.COURSE_ENDED if has_ended else Ending.LEFT, self.night)
        case = after_scores(case, (own or others)[0], self.night, self.settings)
        # A check-in holds no place, so it waits for as long as it takes.
        is_with_tutor = not case.outcome and case.queue == Queue.TUTOR
        if (
            is_with_tutor
            and case.age(answers, self.as_of, self.days[case.cohort]) >= self.settings.lapse_days
        ):
            return case.ended(Ending.LAPSED, self.night)
        return case

    def raise_to_tutors(self) -> None:
        """Each person waits in their module of greatest need. Another takes them only for a spare place."""
        due = {
            student: noted
            for student in self.listed
            if student.at_risk and (noted := self._due(student)).status in RAISED
        }
        first: dict[str, Any] = {}
        queues: dict[tuple[bool, str], list[Any]] = defaultdict(list)
        for student in sorted(due, key=lambda student: due[student].turn):
            if self.allowances[student.cohort].earned or self.allowances[student.cohort].places:
                is_spare = first.setdefault(student.id_student, student) is not student
                queues[is_spare, student.cohort].append(student)
        for (_, cohort), queue in sorted(queues.items()):
            self._fill(cohort, queue, due, by_lottery=True)
        if self.settings.trial_seed is not None:  # No place stays empty for the trial's sake.
            for (_, cohort), queue in sorted(queues.items()):
                self._fill(cohort, queue, due, by_lottery=False)

    def _fill(self, cohort: str, queue: list[Any], due: dict[Any, NotedStatus], *, by_lottery: bool) -> None:
        places = self.allowances[cohort].places
        by_need = math.floor(places * (1 - self.settings.trial_share))
        queue = [s for s in queue if not self._is_with_tutor(s.id_student)]
        queue = [s for s in queue if not (by_lottery and self.lottery.passed_over(s.id_student))]
        to_spare = len(queue) - (places - self.raised[cohort])

        def admit(student: Any) -> bool:
            nonlocal to_spare
            status, note, _ = due[student]
            last = self.last_case.get(student.id_student)
            is_first_time = status is Status.NEW and not (last and last.raised_on)
            if by_lottery and is_first_time and to_spare > 0 and self.raised[cohort] >= by_need:
                self.lottery.draw(student, self.courses[cohort])
                if self.lottery.passed_over(student.id_student):
                    to_spare -= 1
                    return False
            if last and not last.outcome:
                self._keep(last.ended(Ending.CAME_BACK, self.night))
            self._keep(Case.opened(student, self.night, status, note, self.records_after))
            self.raised[cohort] += 1
            return True

        left = places - self.raised[cohort]
        share_places(queue, left, self.group_sizes[cohort], self.raised_lately[cohort], admit)

    def open_check_ins(self) -> None:
        for student in self.listed:
            if student.at_risk and student.silent and self._due(student).status is Status.CHECK_IN:
                self._keep(Case.opened(student, self.night, Status.CHECK_IN, "", self.records_after))

    def rows(self) -> pd.DataFrame:
        added = {student.Index: row for student in self.listed if (row := self._row(student))}
        columns = pd.DataFrame(list(added.values()), index=list(added), columns=ADDED, dtype=object)
        rows = self.students.loc[list(added)].join(columns.astype("str").assign(overdue=columns.overdue == 1))
        rows = rows.iloc[np.argsort(rows.queue == Queue.CHECK_IN, kind="stable")]
        rows = rows.assign(
            as_of=self.night,
            priority=rows.groupby("cohort").cumcount() + 1,
            raised=rows.raised_on == self.night,
            open=rows.case_id != "",
        )
        return rows.sort_values([*COHORT, "priority"], ignore_index=True)

    def _row(self, student: Any) -> tuple | None:
        """The `ADDED` columns, if the enrolment is on the list."""
        case = self.last_case.get(student.id_student)
        if case and not case.outcome and case.cohort == student.cohort:
            answers = self._answers(case)
            is_overdue = case.age(answers, self.as_of, self.days[case.cohort]) >= self.settings.overdue_days
            status, note, _ = status_of_case(case, answers, self.night)
            return status, note, case.queue, case.case_id, case.opened_on, case.raised_on, is_overdue
        if not student.at_risk:
            return None
        status, note, _ = self._due(student)
        if status is Status.FOLLOW_UP:
            status = Status.CONTINUING
        elif status in RAISED:
            status = Status.OVER_CAPACITY
        return status, note, Queue.CHECK_IN if student.silent else Queue.TUTOR, "", "", "", False

    def tallies(self, rows: pd.DataFrame) -> pd.DataFrame:
        for_tutor = rows.queue == Queue.TUTOR
        counted = {
            "waiting": rows.status == Status.OVER_CAPACITY,
            "open": rows.open & for_tutor,
            "check_ins": rows.open & ~for_tutor,
            "overdue": rows.overdue & for_tutor,
        }
        counts = {name: Counter(rows.cohort[where]) for name, where in counted.items()}
        tallies = (
            {
                "as_of": self.night,
                "code_module": self.courses[name].module,
                "code_presentation": self.courses[name].presentation,
                "students": self.group_sizes[name].total(),
                "earned": given.earned,
                "places": given.places,
                "raised": self.raised[name],
                "balance": given.carried(self.raised[name]),
                **{column: count[name] for column, count in counts.items()},
            }
            for name, given in self.allowances.items()
        )
        return table(tallies, ["as_of", *COHORT, *TALLIES])

    def _due(self, student: Any) -> NotedStatus:
        person = student.id_student
        return status_due(
            student, self.last_case.get(person), self.records[person], self.night, self.settings
        )

    def _answers(self, case: Case) -> list[Any]:
        records = self.records[case.id_student]
        return case.answers(records, self.settings) if records else []

    def _is_with_tutor(self, person: str) -> bool:
        case = self.last_case.get(person)
        return case is not None and not case.outcome and case.queue == Queue.TUTOR

    def _keep(self, case: Case) -> None:
        self.last_case[case.id_student] = case
        self.changed.append(case)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(rows.columns)
    return [
        dict(zip(names, row, strict=True)) for row in zip(*(rows[n].tolist() for n in names), strict=True)
    ]


def _count_by_tutor(cohorts: pd.Series, tutors: pd.Series) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for cohort, tutor in zip(cohorts.tolist(), tutors.tolist(), strict=True):
        counts[cohort][tutor] += 1
    return counts
