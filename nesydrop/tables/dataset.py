"""A data version on disk: a JSON index, and a folder of Parquet files for each cohort."""

import json
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nesydrop.errors import NesyDropError
from nesydrop.tables.course import Course
from nesydrop.tables.feeds import CohortEntry, Feeds

FORMAT = 2
"""Format 1 is the same without spells, attempts, closures or optional parts, and is still read."""
INDEX = "index.json"
THREADED_ROWS = 100_000
"""A smaller file is read sooner than threads can be handed it."""
OPTIONAL_COLUMNS = {
    "assessments": {
        "title": pa.scalar(None, pa.string()),
        "url": pa.scalar(None, pa.string()),
        "cutoff": pa.scalar(None, pa.float64()),
        "optional": pa.scalar(False),
    },
    "vle": {"title": pa.scalar(None, pa.string()), "url": pa.scalar(None, pa.string())},
}
"""Each is stored only if some row differs from this value, so that a cohort without it keeps its hash."""
_DEADLINES = pa.schema(
    {"id_assessment": pa.string(), "id_student": pa.string(), "date": pa.float64(), "excused": pa.bool_()}
)
_SPELL = ["id_student", "date_registration", "date_unregistration"]


def _no_deadlines() -> pd.DataFrame:
    return _DEADLINES.empty_table().to_pandas()


def _closures(spans: tuple[tuple[int, int], ...] = ()) -> pd.DataFrame:
    return pd.DataFrame(np.array(spans, int).reshape(-1, 2), columns=["start_day", "end_day"])


@dataclass(frozen=True)
class CohortTables:
    """One cohort's rows of each table, under OULAD's column names, without the two cohort columns.

    Keys are unique and every reference resolves. Identifiers are text (categorical in `student_vle`).
    Days are relative to `course.start`. A number that can be missing is a float with NaN, and text that can
    be missing is NaN too. A column that the drop lacked is present and wholly missing.
    """

    course: Course
    assessments: pd.DataFrame
    """id_assessment, assessment_type (TMA, CMA or Exam), date, weight, title, url, cutoff, optional (bool)"""
    vle: pd.DataFrame
    """id_site, activity_type (OULAD's word, if it has one), week_from, week_to, title, url"""
    student_info: pd.DataFrame
    """id_student, gender, region, highest_education, imd_band, age_band, num_of_prev_attempts,
    studied_credits, disability, final_result; categories are spelled as in OULAD, but `10-20%`"""
    student_registration: pd.DataFrame
    """id_student, date_registration, date_unregistration; one row for each spell, in order. Every student
    has one, and no two of theirs overlap."""
    student_assessment: pd.DataFrame
    """id_assessment, id_student, date_submitted, is_banked (bool), score (0 to 100), date_marked; one row
    for each attempt, in order"""
    student_vle: pd.DataFrame
    """id_student, id_site, date, sum_click; one row for each student, resource and day"""
    other_enrolments: pd.DataFrame
    """These students' spells in other cohorts, with every day counted from this cohort's start:
    id_student, code_module, start_day, end_day, date_registration, date_unregistration, final_result"""
    student_deadline: pd.DataFrame = field(default_factory=_no_deadlines)
    """id_assessment, id_student, date (their own deadline), excused (bool); at most one row for each pair"""
    closures: pd.DataFrame = field(default_factory=_closures)
    """start_day, end_day, both closed"""


class Dataset:
    """The validated tables of one drop. Cohorts are named as in `CCC_2014J`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        try:
            index = json.loads((root / INDEX).read_bytes())
        except (OSError, ValueError) as error:
            raise NesyDropError(f"{root} is not a data version: {error}. Ingest a drop first.") from error
        if index.get("format") not in (1, FORMAT):
            raise NesyDropError(
                f"{root} has data format {index.get('format')}, and this release reads up to {FORMAT}. "
                "Ingest the drop again."
            )
        self.version: str = index["version"]
        """A hash of the content, whatever the file format, spelling and row order of the drop."""
        self._optional_parts: dict[str, list[str]] = index.get("optional_parts", {})
        entries = map(CohortEntry.from_json, index["cohorts"])
        self._entries = {entry.course.name: entry for entry in entries}
        self._feeds = Feeds(self._entries.values())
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
        return self._feeds.fault(self.entry(name), day)

    def students(self, name: str) -> pd.DataFrame:
        """studentInfo with each student's first joining and last leaving, sorted by id_student."""
        return self._read(name, "students")

    def submissions(self, name: str) -> pd.DataFrame:
        """The cohort's `student_assessment`, without loading its clicks."""
        return self._read(name, "submissions")

    def clicks(self, name: str) -> pd.DataFrame:
        """The cohort's `student_vle`, with students and resources as row positions."""
        return self._read(name, "clicks")

    def assessments(self, name: str) -> pd.DataFrame:
        return self._read(name, "assessments")

    def cohort(self, name: str) -> CohortTables:
        """Each frame is sorted by its identifiers. The categories of `student_vle` are all the cohort's
        students and resources, so its codes are row positions in `student_info` and `vle`."""
        students, vle, clicks = self.students(name), self._read(name, "vle"), self.clicks(name)
        clicks["id_student"] = pd.Categorical.from_codes(clicks.id_student, pd.Index(students.id_student))
        clicks["id_site"] = pd.Categorical.from_codes(clicks.id_site, pd.Index(vle.id_site))
        parts = self._optional_parts.get(name, ())
        return CohortTables(
            course=self.course(name),
            assessments=self.assessments(name),
            vle=vle,
            student_info=students.drop(columns=_SPELL[1:]),
            student_registration=self._read(name, "spells") if "spells" in parts else students[_SPELL],
            student_assessment=self.submissions(name),
            student_vle=clicks,
            other_enrolments=self.other_enrolments(name),
            student_deadline=self._read(name, "deadlines") if "deadlines" in parts else _no_deadlines(),
            closures=_closures(self.course(name).closures),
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
                "assessments": tables.assessments.assign(max_score=100),
                "vle": tables.vle,
                "studentInfo": tables.student_info,
                "studentRegistration": tables.student_registration,
                "studentAssessment": tables.student_assessment,
                "studentVle": tables.student_vle,
            }
            if len(tables.student_deadline):
                frames["studentDeadline"] = tables.student_deadline
            if course.closures:
                frames["closures"] = tables.closures.map(course.date_of).set_axis(
                    ["start_date", "end_date"], axis=1
                )
            for table, frame in frames.items():
                (out / table).mkdir(parents=True, exist_ok=True)
                frame = frame.assign(code_module=course.module, code_presentation=course.presentation)
                frame.to_parquet(out / table / f"{table}_{course.slug}.parquet", index=False)

    def stacked(self, names: list[str], part: str, columns: list[str]) -> pd.DataFrame:
        """Some columns of one part, such as `students`, for many cohorts, each row with its `cohort`."""
        tables = [self._table(name, part, columns) for name in names]
        cohorts = np.repeat(names, [len(table) for table in tables])
        return pa.concat_tables(tables).to_pandas().assign(cohort=cohorts)

    def _table(self, name: str, part: str, columns: list[str] | None = None) -> pa.Table:
        path = self.root / self.course(name).slug / f"{part}.parquet"
        try:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                return file.read(columns, use_threads=file.metadata.num_rows > THREADED_ROWS)
        except (OSError, ValueError) as error:
            raise NesyDropError(f"Data version {self.version} is damaged: {path}: {error}") from error

    def _read(self, name: str, part: str) -> pd.DataFrame:
        table = self._table(name, part)
        if optional := OPTIONAL_COLUMNS.get(part):
            usual = [column for column in table.column_names if column not in optional]
            for column in optional.keys() - set(table.column_names):
                table = table.append_column(column, pa.repeat(optional[column], len(table)))
            table = table.select([*usual, *optional])
        return table.to_pandas(use_threads=len(table) > THREADED_ROWS)
