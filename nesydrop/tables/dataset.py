"""A data version on disk: a JSON index, and a folder of Parquet files for each cohort."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from nesydrop.errors import NesyDropError
from nesydrop.tables.course import Course
from nesydrop.tables.feeds import CohortEntry, feed_fault
from nesydrop.tables.schema import COHORT, STUDENT_INFO, STUDENT_REGISTRATION, Table

FORMAT = 1
INDEX = "index.json"
_DAYS = ["start_day", "end_day", "date_registration", "date_unregistration"]


@dataclass(frozen=True)
class CohortTables:
    """One cohort's rows of each table, under OULAD's column names, without the two cohort columns.

    Keys are unique and every reference resolves. Identifiers are text (categorical in `student_vle`).
    Days are relative to `course.start`. A number that can be missing is a float with NaN, and text that can
    be missing is NaN too. A column that the drop lacked is present and wholly missing.
    """

    course: Course
    assessments: pd.DataFrame
    """id_assessment, assessment_type (TMA, CMA, Exam or an institution's own), date, weight"""
    vle: pd.DataFrame
    """id_site, activity_type, week_from, week_to"""
    student_info: pd.DataFrame
    """id_student, gender, region, highest_education, imd_band, age_band, num_of_prev_attempts,
    studied_credits, disability, final_result; categories are spelled as in OULAD, but `10-20%`"""
    student_registration: pd.DataFrame
    """id_student, date_registration, date_unregistration; one row for each row of `student_info`"""
    student_assessment: pd.DataFrame
    """id_assessment, id_student, date_submitted, is_banked (bool), score, date_marked"""
    student_vle: pd.DataFrame
    """id_student, id_site, date, sum_click; one row for each student, resource and day"""
    other_enrolments: pd.DataFrame
    """These students' enrolments in other cohorts, with every day counted from this cohort's start:
    id_student, code_module, start_day, end_day, date_registration, date_unregistration, final_result"""


class OtherEnrolments:
    """Everyone's enrolments, looked up by cohort. `students.cohort` is a position in `courses`."""

    def __init__(self, courses: list[Course], students: pd.DataFrame) -> None:
        self._starts = np.array([course.start.toordinal() for course in courses])
        start = self._starts[students.cohort]
        everyone = students[["cohort", "id_student", "final_result"]].assign(
            code_module=pd.array([course.module for course in courses], "str")[students.cohort],
            start_day=start,
            end_day=start + np.array([course.length for course in courses])[students.cohort],
            date_registration=start + students.date_registration,
            date_unregistration=start + students.date_unregistration,
        )
        self._rows = everyone.sort_values(["id_student", "start_day", "code_module"], ignore_index=True)
        self._person, people = pd.factorize(self._rows.id_student)
        cells = (np.ones(len(everyone), bool), (self._person, self._rows.index))
        self._rows_by_person = csr_array(cells, shape=(len(people), len(everyone)))
        self._members = self._rows.groupby("cohort").indices

    def of(self, cohort: int) -> pd.DataFrame:
        """Its `CohortTables.other_enrolments`."""
        people = self._person[self._members.get(cohort, [])]
        rows = self._rows.iloc[self._rows_by_person[people].indices]
        rows = rows[rows.cohort != cohort].reset_index(drop=True)
        rows[_DAYS] -= self._starts[cohort]
        return rows[["id_student", "code_module", *_DAYS, "final_result"]]


class Dataset:
    """The validated tables of one drop. Cohorts are named as in `CCC_2014J`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        try:
            index = json.loads((root / INDEX).read_bytes())
        except (OSError, ValueError) as error:
            raise NesyDropError(f"{root} is not a data version: {error}. Ingest a drop first.") from error
        if index.get("format") != FORMAT:
            raise NesyDropError(
                f"{root} has data format {index.get('format')}, and this release reads format {FORMAT}. "
                "Ingest the drop again."
            )
        self.version: str = index["version"]
        """A hash of the content, whatever the file format, spelling and row order of the drop."""
        entries = map(CohortEntry.from_json, index["cohorts"])
        self._entries = {entry.course.name: entry for entry in entries}
        self.courses = tuple(sorted(entry.course for entry in self._entries.values()))

    def running(self, as_of: date) -> list[Course]:
        return [course for course in self.courses if course.is_running(as_of)]

    def entry(self, name: str) -> CohortEntry:
        if name not in self._entries:
            names = ", ".join(course.name for course in self.courses)
            raise NesyDropError(f"Data version {self.version} has no cohort {name}. It has {names}.")
        return self._entries[name]

    def course(self, name: str) -> Course:
        return self.entry(name).course

    def fingerprint(self, name: str) -> str:
        """A hash of this cohort's own tables. It does not cover `other_enrolments`."""
        return self.entry(name).fingerprint

    def reaches(self, name: str, day: int) -> bool:
        """Whether the cohort's feeds reach the end of `day` well enough to score it."""
        return self.feed_fault(name, day) is None

    def feed_fault(self, name: str, day: int) -> str | None:
        """Why the cohort cannot be scored on `day`, if so. Nothing after that day is looked at."""
        return feed_fault(self.entry(name), day, self._entries.values())

    def students(self, name: str) -> pd.DataFrame:
        """studentInfo joined with studentRegistration, sorted by id_student."""
        return self._read(name, "students")

    def submissions(self, name: str) -> pd.DataFrame:
        """The cohort's `student_assessment`, without loading its clicks."""
        return self._read(name, "submissions")

    def cohort(self, name: str) -> CohortTables:
        """Each frame is sorted by its identifiers. The categories of `student_vle` are all the cohort's
        students and resources, so its codes are row positions in `student_info` and `vle`."""
        students, vle, clicks = self.students(name), self._read(name, "vle"), self._read(name, "clicks")
        clicks["id_student"] = pd.Categorical.from_codes(clicks.id_student, pd.Index(students.id_student))
        clicks["id_site"] = pd.Categorical.from_codes(clicks.id_site, pd.Index(vle.id_site))
        return CohortTables(
            course=self.course(name),
            assessments=self._read(name, "assessments"),
            vle=vle,
            student_info=students[_own_columns(STUDENT_INFO)],
            student_registration=students[_own_columns(STUDENT_REGISTRATION)],
            student_assessment=self.submissions(name),
            student_vle=clicks,
            other_enrolments=self.other_enrolments(name),
        )

    def other_enrolments(self, name: str) -> pd.DataFrame:
        """`CohortTables.other_enrolments`, without loading clicks."""
        return self._read(name, "other_enrolments")

    def write_drop(self, out: Path) -> None:
        """Write a drop of Parquet files that reads back as this same version."""
        for course in self.courses:
            tables = self.cohort(course.name)
            calendar = {"module_presentation_length": [course.length], "start_date": [course.start]}
            frames = {
                "courses": pd.DataFrame(calendar),
                "assessments": tables.assessments,
                "vle": tables.vle,
                "studentInfo": tables.student_info,
                "studentRegistration": tables.student_registration,
                "studentAssessment": tables.student_assessment,
                "studentVle": tables.student_vle,
            }
            for table, frame in frames.items():
                (out / table).mkdir(parents=True, exist_ok=True)
                frame = frame.assign(code_module=course.module, code_presentation=course.presentation)
                frame.to_parquet(out / table / f"{table}_{course.slug}.parquet", index=False)

    def _read(self, name: str, part: str) -> pd.DataFrame:
        path = self.root / self.course(name).slug / f"{part}.parquet"
        try:
            with pq.ParquetFile(path) as file:
                return file.read().to_pandas()
        except (OSError, ValueError) as error:
            raise NesyDropError(f"Data version {self.version} is damaged: {path}: {error}") from error


def _own_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.name not in COHORT]
