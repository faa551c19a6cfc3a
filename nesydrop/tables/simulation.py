"""A seeded university of any size, written as a drop."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.schema import TABLES, Kind
from nesydrop.tables.simulated_cohort import SimulatedCohort, draw_people

RESULTS_DAYS = 21
"""Days from the end of a course until its results are in."""
_MARKER = ".simulated"
_BLOCK = 5_000
_SHARED = 0.08


def simulate(
    out: Path,
    *,
    modules: int = 2,
    students: int = 200,
    presentations: int = 3,
    resources: int = 60,
    activity: float = 1.0,
    seed: int = 0,
    as_of: date | None = None,
    latest_start: date | None = None,
    months_apart: int = 12,
    file_format: Literal["csv", "parquet"] = "csv",
) -> tuple[Course, ...]:
    """Write the seven tables as they stood at the end of `as_of` (yesterday), and return the courses.

    `students` and `resources` are for each cohort, and `activity` scales how often students log in. The
    latest presentation starts in the month of `latest_start`, by default 60 to 90 days before `as_of`.
    With `latest_start` fixed, another `as_of` shows the same university on another night.
    """
    as_of = as_of or date.today() - timedelta(days=1)
    courses = _courses(modules, presentations, latest_start or as_of - timedelta(days=60), months_apart)
    if all(course.start > as_of for course in courses):
        raise NesyDropError(f"No simulated presentation has started by {as_of}. Choose a later as-of date.")
    _clear(out)
    open_writer = pyarrow.csv.CSVWriter if file_format == "csv" else pyarrow.parquet.ParquetWriter
    schemas = {table.name: _published_schema(table.name) for table in TABLES.values()}
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(open_writer(out / f"{name}.{file_format}", schema))
            for name, schema in schemas.items()
        }
        for course, cohort in _cohorts(courses, students, resources, seed):
            if course.start > as_of:
                continue
            for name, rows in _known_rows(course, cohort, course.day_of(as_of), activity):
                rows = rows.assign(code_module=course.module, code_presentation=course.presentation)
                writers[name].write_table(pa.Table.from_pandas(rows, schemas[name], preserve_index=False))
    return tuple(sorted(course for course in courses if course.start <= as_of))


def _clear(out: Path) -> None:
    """An earlier simulation is replaced. Anyone else's tables are left alone."""
    tables = [path for name in TABLES for path in sorted(out.glob(f"{name}.*"))]
    if tables and not (out / _MARKER).exists():
        raise NesyDropError(
            f"{out} already holds {tables[0].name}, which is not simulated. Choose another folder."
        )
    for path in tables:
        path.unlink()
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).write_text("The tables in this folder were written by `nesydrop simulate`.\n")


def _courses(modules: int, presentations: int, latest_start: date, months_apart: int) -> list[Course]:
    courses = []
    for back, module in product(reversed(range(presentations)), range(modules)):
        year, month = divmod(latest_start.year * 12 + latest_start.month - 1 - back * months_apart, 12)
        code = ascii_uppercase[module % 26] * 3 + (str(module // 26) if module >= 26 else "")
        length = 269 - 7 * (module % 5)
        courses.append(Course(code, f"{year}{ascii_uppercase[month]}", date(year, month + 1, 1), length))
    return courses


def _cohorts(
    courses: list[Course], students: int, resources: int, seed: int
) -> Iterator[tuple[Course, SimulatedCohort]]:
    """Oldest first. Some students repeat a module that they did not pass, and some take two at once."""
    repeaters: dict[str, pd.DataFrame] = {}
    classmates: dict[str, pd.DataFrame] = {}
    shared = int(_SHARED * students)
    for number, course in enumerate(with_progress(courses, "Simulating cohorts")):
        rng = np.random.default_rng([seed, number])
        new = draw_people(rng, 100_001 + number * students, students)
        known = [repeaters.get(course.module), classmates.get(course.presentation)]
        people = pd.concat([*(group for group in known if group is not None), new]).head(students)
        cohort = SimulatedCohort(rng, course, number, people.sort_values("id_student"), resources)
        classmates[course.presentation] = new.head(shared)
        failed = cohort.people[cohort.people.final_result.isin(["Fail", "Withdrawn"])].head(shared)
        repeaters[course.module] = failed[new.columns].assign(
            num_of_prev_attempts=failed.num_of_prev_attempts + 1
        )
        yield course, cohort


def _known_rows(
    course: Course, cohort: SimulatedCohort, day: int, activity: float
) -> Iterator[tuple[str, pd.DataFrame]]:
    registration = cohort.registration
    joined = ~(registration.date_registration > day).to_numpy()
    left = (registration.date_unregistration <= day).to_numpy()
    outcome = cohort.people.final_result.where(left | (day >= course.length + RESULTS_DAYS))
    ids = registration.id_student[joined]
    yield "courses", pd.DataFrame({"module_presentation_length": [course.length]})
    yield "assessments", cohort.assessments
    yield "vle", cohort.vle
    yield "studentInfo", cohort.people.assign(final_result=outcome)[joined]
    leaving = registration.date_unregistration.where(left)
    yield "studentRegistration", registration.assign(date_unregistration=leaving)[joined]
    work = cohort.submissions
    yield "studentAssessment", work[(work.date_submitted <= day) & work.id_student.isin(ids)]
    for first in range(0, len(registration), _BLOCK):
        clicks = cohort.clicks(slice(first, first + _BLOCK), activity)
        yield "studentVle", clicks[clicks.date <= day]


def _published_schema(table: str) -> pa.Schema:
    """OULAD's own columns, with its numeric identifiers."""
    types = {Kind.ID: pa.int64(), Kind.WHOLE: pa.int64(), Kind.FLAG: pa.int64(), Kind.NUMBER: pa.float64()}
    columns = [column for column in TABLES[table].columns if column.name not in ("start_date", "date_marked")]
    return pa.schema([(column.name, types.get(column.kind, pa.string())) for column in columns])
