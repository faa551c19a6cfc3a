"""Spells of enrolment, in this cohort and in the students' others, as arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nesydrop.tables.dataset import CohortTables

NEVER = 10**6
"""A day further off than any real one."""


class Arrays:
    """A dataclass of arrays of one length. Unlike a frame's, its overhead is nothing to a small cohort."""

    def take(self, entries: np.ndarray) -> Self:
        return type(self)(*(array[entries] for array in vars(self).values()))


@dataclass(frozen=True)
class Absences(Arrays):
    """Spans in which a student was not enrolled, each ending on the day that they joined or came back."""

    id_student: np.ndarray
    start: np.ndarray
    end: np.ndarray


@dataclass(frozen=True)
class OtherEnrolments(Arrays):
    """`CohortTables.other_enrolments`, in order of student, cohort and registration."""

    id_student: np.ndarray
    module: np.ndarray
    start_day: np.ndarray
    end_day: np.ndarray
    registered: np.ndarray
    left: np.ndarray
    result: np.ndarray
    """Empty where there is none."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "OtherEnrolments":
        student, module, result = (
            np.array([text if isinstance(text, str) else "" for text in rows[name].tolist()], str)
            for name in ("id_student", "code_module", "final_result")
        )
        start, end, registered, left = (
            rows[name].to_numpy(float)
            for name in ("start_day", "end_day", "date_registration", "date_unregistration")
        )
        order = np.lexsort((np.nan_to_num(registered, nan=-NEVER), module, start, student))
        return cls(student, module, start, end, registered, left, result).take(order)

    def known_on(self, day: int, marking_days: int) -> "OtherEnrolments":
        """The latest spell by `day` of each. A result is known `marking_days` after its course ends."""
        begun = self.take((self.start_day <= day) & ~(self.registered > day))
        is_latest = np.ones(len(begun.left), bool)
        is_latest[:-1] = np.any(
            [key[:-1] != key[1:] for key in (begun.id_student, begun.module, begun.start_day)], axis=0
        )
        return replace(
            begun,
            left=np.where(begun.left <= day, begun.left, np.nan),
            result=np.where(begun.end_day + marking_days <= day, begun.result, ""),
        ).take(is_latest)


def row_numbers(identifiers: pd.Series | np.ndarray, rows: pd.Series) -> np.ndarray:
    """The position of each identifier among `rows`, or -1."""
    if isinstance(identifiers, pd.Series) and isinstance(coded := identifiers.array, pd.Categorical):
        return row_numbers(coded.categories, rows)[coded.codes]
    position = {identifier: row for row, identifier in enumerate(rows.tolist())}
    return np.array([position.get(identifier, -1) for identifier in identifiers.tolist()], np.int32)


def in_order(frame: pd.DataFrame, *keys: np.ndarray) -> pd.DataFrame:
    """A copy sorted by `keys` and numbered from 0. Stored tables are mostly in order already."""
    order = np.lexsort(keys[::-1])
    return (frame if (np.diff(order) > 0).all() else frame.take(order)).reset_index(drop=True)


def join_spells(tables: CohortTables) -> tuple[pd.DataFrame, Absences]:
    """`Timeline.students` and their absences. Spells that meet or overlap are one."""
    spells = tables.student_registration
    students = in_order(tables.student_info, tables.student_info.id_student.to_numpy(str))
    row = row_numbers(spells.id_student, students.id_student).astype(int)
    start = np.nan_to_num(spells.date_registration.to_numpy(float), nan=-NEVER)
    end = np.nan_to_num(spells.date_unregistration.to_numpy(float), nan=NEVER)
    order = np.lexsort((start, row))
    row, start = row[order], start[order]
    apart = row * 4 * NEVER  # So that one running maximum serves every student.
    reach = np.maximum.accumulate(end[order] + apart) - apart
    first, last = np.diff(row, prepend=-1) > 0, np.diff(row, append=len(students)) > 0
    students["date_registration"] = np.where(start > -NEVER, start, np.nan)[first]
    students["date_unregistration"] = np.where(reach < NEVER, reach, np.nan)[last]
    before = Absences(students.id_student.to_numpy()[row], np.where(first, -NEVER, np.roll(reach, 1)), start)
    return students, before.take((before.start < before.end) & (~first | (start > 0)))
