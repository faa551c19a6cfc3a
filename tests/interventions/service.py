"""A student support service in memory, for tests that run nights one after another."""

from datetime import UTC, date, datetime, timedelta

import pandas as pd

from nesydrop.interventions.caseload import decide
from nesydrop.interventions.cases import Ledger
from nesydrop.interventions.contacts import add_contacts, as_contacts
from nesydrop.settings import CaseloadSettings
from nesydrop.tables.course import Course

SUNDAY = date(2024, 12, 1)
"""Night 0. Its list is read on Monday."""


def day(night):
    return (SUNDAY + timedelta(night)).isoformat()


def student(person, risk=0.7, module="A", **others):
    row = {"code_module": module, "code_presentation": "2024J", "id_student": person, "risk": risk}
    row |= {"at_risk": risk >= 0.5, "priority_score": risk, "severity": "standard", "tutor": ""}
    return row | {"intervention": "score_support", "silent": False, "withdrawn": False} | others


def cohort(size, module="A", **others):
    """Students at risk, in order of priority."""
    return [student(f"{module}{n:04}", 0.9 - n / 1e4, module, **others) for n in range(size)]


class Service:
    def __init__(self, closures=(), **settings):
        self.settings, self.closures = CaseloadSettings(**settings), closures
        self.ledger, self.contacts = Ledger(), as_contacts()
        self.clock = datetime(2025, 6, 1, tzinfo=UTC)

    def night(self, night, students, held_back="", **options):
        """The night's rows, by module and student."""
        modules = sorted({row["code_module"] for row in students} | set(held_back))
        courses = [Course(module, "2024J", date(2024, 10, 1), 200, self.closures) for module in modules]
        self.decisions = decide(
            pd.DataFrame(students),
            courses,
            SUNDAY + timedelta(night),
            self.ledger,
            self.contacts,
            self.settings,
            **options,
        )
        self.ledger, rows = self.decisions.ledger, self.decisions.rows
        return rows.set_index(rows.code_module + rows.id_student)

    def record(self, person, outcome, night, module="A", **others):
        row = {"code_module": module, "code_presentation": "2024J", "id_student": person}
        file = as_contacts(pd.DataFrame([row | {"date": day(night), "outcome": outcome} | others]))
        self.clock += timedelta(seconds=1)
        self.contacts = add_contacts(self.contacts, [file], self.clock)

    @property
    def cases(self):
        return self.decisions.cases

    @property
    def outcomes(self):
        return self.cases.outcome.tolist()
