"""A data version on disk: a JSON index, and a folder of Parquet files for each cohort."""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from nesydrop.errors import NesyDropError
from nesydrop.tables.cohort_entry import CohortEntry
from nesydrop.tables.cohort_tables import CohortTables
from nesydrop.tables.course import Course
from nesydrop.tables.feeds import feed_fault
from nesydrop.tables.schema import COHORT, STUDENT_INFO, STUDENT_REGISTRATION, Table

FORMAT = 1
INDEX = "index.json"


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
