"""Who is a student of a cohort, and when: spells of enrolment, and the accounts that are not students."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course
from nesydrop.tables.read.values import RowBatch
from nesydrop.tables.validate.findings import FaultyRow, Finding, Level, block_unless_rare, listed

STUDENT = ["cohort", "id_student"]
MOST_STAFF, STAFF_SHARE = 10, 0.25
"""More accounts than this, and than this share of a cohort's students, are not just its staff."""


def merged_spells(rows: pd.DataFrame) -> pd.DataFrame:
    """Each student's spells in order, with those that overlap made one."""
    rows = rows[[*STUDENT, "date_registration", "date_unregistration"]]
    rows = rows.sort_values([*STUDENT, "date_registration"], na_position="first", ignore_index=True)
    student = (~rows.duplicated(STUDENT)).cumsum()
    until = rows.date_unregistration.fillna(np.inf).groupby(student).cummax()
    opens = (student != student.shift()) | (rows.date_registration > until.shift())
    leaving = until[opens.shift(-1, fill_value=True)].replace(np.inf, np.nan)
    return rows[opens].assign(date_unregistration=leaving.to_numpy()).reset_index(drop=True)


class Outsiders:
    """The accounts in one table that are not students of the row's cohort: staff, guests and test accounts.

    Their rows are left out. They are a fault only if there are so many that they must be students.
    """

    def __init__(self, table: str, students: pd.DataFrame) -> None:
        self._table, self._students = table, students
        self.seen: list[pd.DataFrame] = []
        """file, cohort, id_student, and the number of their `rows` there."""
        self._examples: tuple[FaultyRow, ...] = ()

    def among(self, batch: RowBatch, unknown: np.ndarray) -> np.ndarray:
        """Those of the `unknown` rows that are not a student's identifier with its zeros or case changed."""
        rows = batch.rows
        unknown = unknown & (rows.cohort >= 0).to_numpy() & rows.id_student.notna().to_numpy()
        if not unknown.any():
            return unknown
        groups = (
            rows.loc[unknown, STUDENT].assign(file=batch.files).groupby(["file", *STUDENT], observed=True)
        )
        accounts = groups.size().reset_index(name="rows").astype({"file": "str", "id_student": "str"})
        is_outsider = self.are_outsiders(accounts)
        self.seen.append(accounts[is_outsider])
        unknown[unknown] = is_outsider[groups.ngroup()]
        self._examples = self._examples or batch.examples(np.flatnonzero(unknown)[:3])
        return unknown

    def are_outsiders(self, accounts: pd.DataFrame) -> np.ndarray:
        return ~is_among(accounts, self._students[self._students.cohort.isin(accounts.cohort)])

    def findings(self, courses: list[Course], present: Counter[int]) -> Iterator[Finding]:
        """`present` counts each cohort's students who have a row in the table."""
        if not any(map(len, self.seen)):
            return
        seen = pd.concat(self.seen)
        sizes, counts = Counter(self._students.cohort), Counter(seen.drop_duplicates(STUDENT).cohort)
        people, rows = seen.id_student.nunique(), int(seen.rows.sum())
        crowded = [at for at in sorted(counts) if counts[at] > max(MOST_STAFF, STAFF_SHARE * sizes[at])]
        title = f"rows of accounts that are no student of their cohort were left out (accounts: {people:,})"
        level, remedy = Level.NOTE, "Nothing to do if they are staff or test accounts."
        if crowded:
            level, remedy = Level.WARN, "If they are students, past or present, add them to studentInfo."
            title += f", too many to be the staff of {listed([courses[at].name for at in crowded])}"
        displaced = [courses[at] for at in crowded if sizes[at] - present[at] >= counts[at] / 2]
        is_displaced = displaced and block_unless_rare(displaced, courses) is Level.BLOCK
        if is_displaced or people > max(MOST_STAFF, present.total()):
            level = Level.BLOCK
            title = f"{people:,} identifiers match no student of their cohort in studentInfo"
            remedy = "Export every table with the same kind of identifier, and at the same moment."
        yield Finding(level, title, remedy, self._table, None, "id_student", rows, self._examples)


def is_among(people: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """By `cohort` and `id_student`, whatever its case and leading zeros."""
    return _plain(people).isin(_plain(others))


def _plain(people: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(
        [people.cohort, people.id_student.astype("str").str.lstrip("0").str.lower()]
    )
