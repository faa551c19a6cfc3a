"""A cohort's events as arrays, ready to be cut at any day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.cohort_tables import CohortTables
from nesydrop.tables.course import Course

COMPUTER_MARKED = "CMA"
EXAM = "Exam"


@dataclass(frozen=True)
class Clicks:
    """One entry for each student, resource and day. Students and resources are row numbers."""

    student: np.ndarray
    resource: np.ndarray
    day: np.ndarray
    count: np.ndarray

    def take(self, entries: np.ndarray) -> "Clicks":
        return Clicks(self.student[entries], self.resource[entries], self.day[entries], self.count[entries])


@dataclass(frozen=True)
class Work:
    """Matrices of students by assessments, NaN where nothing has happened."""

    submitted: np.ndarray
    """The day of submission."""
    score: np.ndarray
    marked: np.ndarray
    """The day from which the score is known."""
    banked: np.ndarray
    """True where the result was carried over from an earlier presentation."""


@dataclass(frozen=True)
class Timeline:
    """All that the tables say of a cohort, the future included. Features come from `snapshot.cut` alone."""

    course: Course
    settings: CohortSettings
    students: pd.DataFrame
    """studentInfo joined with studentRegistration, in order of id_student."""
    resources: pd.DataFrame
    """In order of id_site."""
    assessments: pd.DataFrame
    """In order of deadline."""
    clicks: Clicks
    work: Work
    other_enrolments: pd.DataFrame


def build_timeline(tables: CohortTables, settings: CohortSettings) -> Timeline:
    students = tables.student_info.merge(tables.student_registration, on="id_student")
    students = students.sort_values("id_student", ignore_index=True)
    resources = tables.vle.sort_values("id_site", ignore_index=True)
    assessments = tables.assessments.sort_values(["date", "id_assessment"], ignore_index=True)
    clicks = Clicks(
        student=_row_numbers(tables.student_vle.id_student, students.id_student),
        resource=_row_numbers(tables.student_vle.id_site, resources.id_site),
        day=tables.student_vle.date.to_numpy(np.int32),
        count=tables.student_vle.sum_click.to_numpy(np.int32),
    )
    work = _work(tables.student_assessment, students, assessments, settings)
    return Timeline(
        tables.course, settings, students, resources, assessments, clicks, work, tables.other_enrolments
    )


def marking_delay(assessments: pd.DataFrame, settings: CohortSettings) -> np.ndarray:
    """Days from submission to mark, for each assessment, where the tables do not say."""
    return np.where(assessments.assessment_type == COMPUTER_MARKED, 0, settings.marking_days)


def _row_numbers(identifiers: pd.Series, rows: pd.Series) -> np.ndarray:
    coded = identifiers.astype("category").cat
    return pd.Index(rows).get_indexer(coded.categories).astype(np.int32)[coded.codes.to_numpy()]


def _work(
    submissions: pd.DataFrame, students: pd.DataFrame, assessments: pd.DataFrame, settings: CohortSettings
) -> Work:
    cells = (
        _row_numbers(submissions.id_student, students.id_student),
        _row_numbers(submissions.id_assessment, assessments.id_assessment),
    )

    def matrix(column: str) -> np.ndarray:
        values = np.full((len(students), len(assessments)), np.nan)
        values[cells] = submissions[column].to_numpy(float)
        return values

    submitted, marked, banked = matrix("date_submitted"), matrix("date_marked"), matrix("is_banked") == 1
    expected = submitted + np.where(banked, 0, marking_delay(assessments, settings))
    return Work(submitted, matrix("score"), np.where(np.isnan(marked), expected, marked), banked)
