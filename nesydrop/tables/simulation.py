"""A simulated university of any size, from a seed, written as a drop."""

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
from scipy.special import expit

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.schema import TABLES, Kind

FIRST_DAY = -14
STANDING_RESOURCES = ("homepage", "forumng", "forumng", "glossary")
WEEKLY_RESOURCES = ("oucontent", "resource", "subpage", "quiz", "url", "oucontent", "resource")
DEMOGRAPHICS = {
    "gender": ("F", "M"),
    "region": ("London Region", "Scotland", "South Region", "Wales"),
    "highest_education": ("A Level or Equivalent", "HE Qualification", "Lower Than A Level"),
    "imd_band": ("0-10%", "10-20", *(f"{low}-{low + 10}%" for low in range(20, 100, 10)), None),
    "age_band": ("0-35", "0-35", "0-35", "0-35", "35-55", "35-55", "55<="),
    "disability": ("N",) * 9 + ("Y",),
}


def draw_people(rng: np.random.Generator, first_id: int, count: int) -> pd.DataFrame:
    """New people, with the two hidden traits that drive everything they do."""
    diligence = rng.normal(size=count)
    return pd.DataFrame(
        {
            "id_student": first_id + np.arange(count),
            **{name: rng.choice(np.array(values, object), count) for name, values in DEMOGRAPHICS.items()},
            "num_of_prev_attempts": 0,
            "diligence": diligence,
            "ability": 0.3 * diligence + 0.95 * rng.normal(size=count),
        }
    )


class SimulatedCohort:
    """Students fade, leave, or work and fail. Outcomes follow from marks and the exam, with noise."""

    def __init__(
        self, rng: np.random.Generator, course: Course, number: int, people: pd.DataFrame, resources: int
    ) -> None:
        self._rng, self._course = rng, course
        count = len(people)
        self._diligence = people.diligence.to_numpy() + 0.4 * rng.normal(size=count)
        self._ability = people.ability.to_numpy()
        fades = rng.random(count) < expit(-0.8 - 1.1 * self._diligence - 0.5 * self._ability)
        self._fade_day = np.where(fades, rng.uniform(-25, 0.85 * course.length, count), np.inf)
        leaving = np.round(self._fade_day + rng.uniform(0, 50, count))
        self._left = np.where((rng.random(count) < 0.6) & (leaving < course.length), leaving, np.nan)
        joined = np.where(rng.random(count) < 0.02, rng.integers(1, 20, count), -rng.integers(26, 150, count))
        self._joined = np.fmin(joined, self._left - 1)

        self.registration = pd.DataFrame(
            {
                "id_student": people.id_student.to_numpy(),
                "date_registration": np.where(rng.random(count) < 0.005, np.nan, self._joined),
                "date_unregistration": self._left,
            }
        )
        self.vle = self._resources(number, resources)
        self.assessments = self._assessments(number)
        self.submissions, coursework = self._submissions(people.num_of_prev_attempts.to_numpy() > 0)
        grade = 0.6 * coursework + 0.4 * (62 + 15 * self._ability + rng.normal(0, 14, count))
        outcome = np.select(
            [~np.isnan(self._left), (grade < 48) | (fades & (rng.random(count) < 0.8)), grade > 78],
            ["Withdrawn", "Fail", "Distinction"],
            "Pass",
        )
        self.people = people.assign(
            studied_credits=rng.choice([30, 60, 60, 120], count), final_result=outcome
        )

    def clicks(self, students: slice, activity: float) -> pd.DataFrame:
        """These students' click rows. As in OULAD, a student, resource and day can have several."""
        rng, length = self._rng, self._course.length
        days = np.arange(FIRST_DAY, length + 1)
        keenness = expit(-0.5 + 0.8 * self._diligence[students, None])
        faded = np.exp(-np.maximum(days - self._fade_day[students, None], 0) / 12)
        chance = activity * keenness * faded * self._rhythm(days) * (rng.random(keenness.shape) > 0.02)
        present = (days >= self._joined[students, None]) & ~(days > self._left[students, None] + 3)
        student, day = np.nonzero(present & (rng.random(chance.shape) < chance))
        visits = 1 + rng.poisson(2 + 3 * keenness[student, 0])
        student, day = np.repeat(student, visits), np.repeat(days[day], visits)

        standing = min(len(STANDING_RESOURCES), len(self.vle))
        place = np.clip((day + rng.normal(-3, 9, len(day))) / length, 0, 0.999)
        weekly = np.minimum(standing + (place * (len(self.vle) - standing)).astype(int), len(self.vle) - 1)
        site = np.where(rng.random(len(day)) < 0.45, rng.integers(0, standing, len(day)), weekly)
        shuns_forums = (self._diligence[students] + rng.normal(size=len(keenness)) < -1)[student]
        site[shuns_forums & (self.vle.activity_type.to_numpy() == "forumng")[site]] = 0
        return pd.DataFrame(
            {
                "id_student": self.registration.id_student.to_numpy()[students][student],
                "id_site": self.vle.id_site.to_numpy()[site],
                "date": day,
                "sum_click": rng.geometric(0.25, len(day)),
            }
        )

    def _rhythm(self, days: np.ndarray) -> np.ndarray:
        """Quieter before the start, on Saturdays and over Christmas; busier before a deadline."""
        dates = pd.Timestamp(self._course.start) + pd.to_timedelta(days, unit="D")
        holiday = ((dates.month == 12) & (dates.day >= 22)) | (dates.day_of_year <= 2)
        until_due = self.assessments.date.dropna().to_numpy() - days[:, None]
        rush = ((until_due >= 0) & (until_due < 4)).any(axis=1)
        return np.prod([1 - 0.6 * (days < 0), 1 - 0.25 * (dates.day_of_week == 5), 1 - 0.5 * holiday], 0) * (
            1 + 0.3 * rush
        )

    def _resources(self, number: int, count: int) -> pd.DataFrame:
        place = np.arange(count)
        types = np.concatenate([STANDING_RESOURCES, np.resize(WEEKLY_RESOURCES, count)])[:count]
        week = np.where(place % 6 == 5, place * self._course.length // (7 * count), np.nan)
        ids = (number + 1) * 10 ** len(str(count)) + place
        return pd.DataFrame({"id_site": ids, "activity_type": types, "week_from": week, "week_to": week})

    def _assessments(self, number: int) -> pd.DataFrame:
        tutor_marked = np.linspace(self._rng.integers(17, 27), self._course.length - 30, 5).round()
        return pd.DataFrame(
            {
                "id_assessment": 1000 + 10 * number + np.arange(9),
                "assessment_type": ["TMA"] * 5 + ["CMA"] * 3 + ["Exam"],
                "date": [*tutor_marked, *(tutor_marked[:3] + 20), np.nan],
                "weight": [12.5, 17.5, 20, 25, 25, 0, 0, 0, 100],
            }
        )

    def _submissions(self, repeating: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows of studentAssessment, and each student's weighted coursework mark."""
        rng, work = self._rng, self.assessments.dropna()
        due, shape = work.date.to_numpy(), (len(repeating), len(work))
        faded = np.clip((due - self._fade_day[:, None]) / 25, 0, 1)
        day = np.round(due + rng.normal(-1 - 0.7 * self._diligence[:, None], 2, shape))
        handed_in = rng.random(shape) < expit(3 + self._diligence[:, None]) * (1 - 0.95 * faded)
        handed_in &= ~(day > self._left[:, None]) & (day >= self._joined[:, None])
        banked = np.zeros(shape, bool)
        banked[:, 0] = repeating & (rng.random(len(repeating)) < 0.3) & (self._joined < 0)
        handed_in |= banked
        mean = 70 + 13 * self._ability[:, None] + 2 * self._diligence[:, None] - 15 * faded
        mark = np.clip(rng.normal(mean, 10).round(), 0, 100)
        student, piece = np.nonzero(handed_in)
        rows = pd.DataFrame(
            {
                "id_assessment": work.id_assessment.to_numpy()[piece],
                "id_student": self.registration.id_student.to_numpy()[student],
                "date_submitted": np.where(banked, -1, day)[handed_in],
                "is_banked": banked[handed_in].astype(int),
                "score": np.where(rng.random(len(student)) < 0.002, np.nan, mark[handed_in]),
            }
        )
        return rows, np.average(mark * handed_in, axis=1, weights=work.weight)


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
    clear_simulation(out)
    open_writer = pyarrow.csv.CSVWriter if file_format == "csv" else pyarrow.parquet.ParquetWriter
    schemas = {table.name: _published_schema(table.name) for table in TABLES.values() if not table.optional}
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(open_writer(out / f"{name}.{file_format}", schema))
            for name, schema in schemas.items()
        }
        for course, cohort in simulated_cohorts(courses, students, resources, seed):
            if course.start > as_of:
                continue
            for name, rows in known_rows(course, cohort, course.day_of(as_of), activity):
                rows = rows.assign(code_module=course.module, code_presentation=course.presentation)
                writers[name].write_table(pa.Table.from_pandas(rows, schemas[name], preserve_index=False))
    return tuple(sorted(course for course in courses if course.start <= as_of))


def clear_simulation(out: Path) -> None:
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


def simulated_cohorts(
    courses: list[Course],
    students: int,
    resources: int,
    seed: int,
    kind: type[SimulatedCohort] = SimulatedCohort,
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
        cohort = kind(rng, course, number, people.sort_values("id_student"), resources)
        classmates[course.presentation] = new.head(shared)
        failed = cohort.people[cohort.people.final_result.isin(["Fail", "Withdrawn"])].head(shared)
        repeaters[course.module] = failed[new.columns].assign(
            num_of_prev_attempts=failed.num_of_prev_attempts + 1
        )
        yield course, cohort


def known_rows(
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
    types = dict.fromkeys((Kind.ID, Kind.WHOLE, Kind.DAY, Kind.FLAG), pa.int64())
    types |= dict.fromkeys((Kind.NUMBER, Kind.MARK), pa.float64())
    added = ("start_date", "end_date", "date_marked", "title", "url", "max_score", "cutoff", "optional")
    columns = [column for column in TABLES[table].columns if column.name not in added]
    return pa.schema([(column.name, types.get(column.kind, pa.string())) for column in columns])
