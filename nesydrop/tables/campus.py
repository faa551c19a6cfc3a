"""A simulated campus university, written as its own systems would export it.

It has what OULAD lacks: dates and timestamps, titles and links, Moodle's words, marks out of 20 and letter
grades, a break, extensions, resubmissions, returners, staff in the log, a roster, and short and self-paced
courses.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.tables.course import Course
from nesydrop.tables.simulation import SimulatedCohort, clear_simulation, known_rows, simulated_cohorts

TERM_DAYS, SHORT_DAYS = 111, 41
BREAK = (40, 48)
"""The days of a term on which the campus is closed. The short course starts on the day after."""
SUBJECTS = ("BIO", "HIS", "MAT", "SKL", "LAB")
SELF_PACED, SHORT = "SKL", "LAB"
SITE = "https://moodle.example"
STAFF = (1, 2)
"""A tutor and a test account, who are in the log and enrolled nowhere."""
TUTEES = 20
LETTERS = {"A": 80, "B": 70, "C": 60, "D": 50, "F": 0}
ACTIVITIES = {
    "homepage": ("course", "Course page"),
    "forumng": ("forum", "Questions and answers"),
    "glossary": ("glossary", "Glossary"),
    "oucontent": ("page", "Lecture notes"),
    "resource": ("resource", "Reading"),
    "subpage": ("book", "Worked examples"),
    "quiz": ("quiz", "Self-test"),
    "url": ("url", "Recording"),
}
"""Moodle's word and a title for each of OULAD's activity types."""
OUTCOMES = {"Pass": "Passed", "Distinction": "Passed", "Fail": "Failed", "Withdrawn": "Withdrawn"}
WORK = pd.DataFrame(
    [
        ("Reading report", "TMA", 0.17, 15, 20),
        ("Quiz 1", "CMA", 0.29, 10, 10),
        ("Essay", "TMA", 0.52, 30, 100),
        ("Quiz 2", "CMA", 0.67, 10, 10),
        ("Project", "TMA", 0.86, 35, 20),
        ("Final exam", "Exam", np.nan, 100, 100),
    ],
    columns=["title", "assessment_type", "place", "weight", "max_score"],
)
"""`place` is the share of the course at which each is due. The essay is marked with letters."""


class CampusCohort(SimulatedCohort):
    """Days are still counted from the start, and marks out of 100. `_exported` respells them."""

    def __init__(
        self, rng: np.random.Generator, course: Course, number: int, people: pd.DataFrame, resources: int
    ) -> None:
        super().__init__(rng, course, number, people, resources)
        work = self.submissions[self.submissions.is_banked == 0]
        due = work.id_assessment.map(self.assessments.set_index("id_assessment").date)
        luck = rng.random(len(work))
        stays = work.id_student.isin(self.registration.id_student[np.isnan(self._left)])
        extended, excused = stays & (luck < 0.03), (luck >= 0.03) & (luck < 0.04)
        self.deadlines = work[["id_assessment", "id_student"]].assign(
            date=(due + 10).where(extended), excused=excused, granted=due - 2
        )[extended | excused]
        work = work.assign(
            date_submitted=work.date_submitted.mask(extended, due + 9),
            score=work.score.mask(work.score > 97, 105),
        )
        earlier = work[luck > 0.96]
        earlier = earlier.assign(date_submitted=earlier.date_submitted - 3, score=earlier.score // 2)
        keen = self.registration.id_student[(self._diligence > 1.3) & ~(self._joined > 0)]
        practice = int(self.assessments.id_assessment.max()) + 1
        tries = pd.DataFrame(
            {"id_assessment": practice, "id_student": keen, "date_submitted": 9, "is_banked": 0, "score": 80}
        )
        self.submissions = pd.concat([work[~excused], earlier, tries], ignore_index=True)

        quiz = {"id_assessment": practice, "title": "Practice quiz", "assessment_type": "CMA", "date": 11}
        quiz |= {"weight": 0, "max_score": 10}
        self.assessments = pd.concat([self.assessments, pd.DataFrame([quiz])], ignore_index=True)
        self.assessments["optional"] = self.assessments.id_assessment == practice
        if course.module.startswith(SELF_PACED):
            self.assessments["date"], self.deadlines = np.nan, self.deadlines[self.deadlines.excused]
        self.returners = self.registration.id_student[
            np.isnan(self._left) & (self._joined < 0) & (np.arange(len(people)) % 20 == 0)
        ]
        """They leave on day 3, and are back on day 10."""

    def _rhythm(self, days: np.ndarray) -> np.ndarray:
        first, last = (day - _late_start(self._course.module) for day in BREAK)
        return np.select([(days >= first) & (days <= last), days % 7 >= 5, days < 0], [0.05, 0.5, 0.3], 1.2)

    def _assessments(self, number: int) -> pd.DataFrame:
        fridays = WORK.place * self._course.length // 7 * 7 + 4
        return WORK.drop(columns="place").assign(id_assessment=1000 + 10 * number + WORK.index, date=fridays)


def simulate_campus(
    out: Path,
    *,
    modules: int = 5,
    students: int = 80,
    presentations: int = 3,
    resources: int = 60,
    activity: float = 1.0,
    seed: int = 0,
    as_of: date | None = None,
    latest_start: date | None = None,
    file_format: Literal["csv", "parquet"] = "csv",
) -> tuple[Course, ...]:
    """As `simulation.simulate`. A term starts on its month's first Monday, and lasts sixteen weeks."""
    as_of = as_of or date.today() - timedelta(days=1)
    courses = _courses(modules, presentations, latest_start or as_of - timedelta(days=60))
    if not (begun := [course for course in courses if course.start <= as_of]):
        raise NesyDropError(f"No simulated presentation has started by {as_of}. Choose a later as-of date.")
    clear_simulation(out)
    tables, tutors = defaultdict(list), max(modules * students // TUTEES, 1)
    for course, cohort in simulated_cohorts(courses, students, resources, seed, CampusCohort):
        if course.start <= as_of:
            assert isinstance(cohort, CampusCohort)
            for name, rows in _exported(course, cohort, course.day_of(as_of), activity, tutors):
                if name not in ("studentAssessment", "studentDeadline"):
                    rows = rows.assign(code_module=course.module, code_presentation=course.presentation)
                tables[name].append(rows)
    terms = sorted({course.start - timedelta(_late_start(course.module)) for course in begun})
    breaks = [[str(start + timedelta(day)) for day in BREAK] for start in terms]
    tables["closures"] = [pd.DataFrame(breaks, columns=["start_date", "end_date"])]
    for name, parts in tables.items():
        getattr(pd.concat(parts), f"to_{file_format}")(out / f"{name}.{file_format}", index=False)
    return tuple(sorted(begun))


def _late_start(module: str) -> int:
    """Days from the start of the term to the start of this module."""
    return BREAK[1] + 1 if module.startswith(SHORT) else 0


def _courses(modules: int, presentations: int, latest: date) -> list[Course]:
    courses = []
    for back, number in product(reversed(range(presentations)), range(modules)):
        first = date(latest.year - back, latest.month, 1)
        module = f"{SUBJECTS[number % len(SUBJECTS)]}{101 + number // len(SUBJECTS)}"
        start = first + timedelta(-first.weekday() % 7 + _late_start(module))
        length = SHORT_DAYS if module.startswith(SHORT) else TERM_DAYS
        courses.append(Course(module, f"{first:%Y-%m}", start, length))
    return courses


def _exported(
    course: Course, cohort: CampusCohort, day: int, activity: float, tutors: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The cohort's rows as they stood at the end of `day`."""

    def dates(days: pd.Series, time: str = "") -> pd.Series:
        moments = pd.Timestamp(course.start) + pd.to_timedelta(days, unit="D")
        return moments.dt.strftime(f"%Y-%m-%d{time}")

    parts = defaultdict(list)
    for name, rows in known_rows(course, cohort, day, activity):
        parts[name].append(rows)
    known = {name: pd.concat(frames) for name, frames in parts.items()}
    yield "courses", pd.DataFrame({"start_date": [str(course.start)], "end_date": [str(course.end)]})

    work = known["assessments"]
    kinds = work.assessment_type.map({"TMA": "assign", "CMA": "quiz", "Exam": "exam"})
    yield (
        "assessments",
        work.assign(
            assessment_type=kinds,
            date=dates(work.date),
            cutoff=dates(work.date + 21),
            url=f"{SITE}/mod/" + kinds + "/view.php?id=" + work.id_assessment.astype(str),
        ),
    )

    vle = known["vle"]
    kinds, titles = (vle.activity_type.map({old: new[k] for old, new in ACTIVITIES.items()}) for k in (0, 1))
    week = pd.Series(np.arange(len(vle)) * course.length // (7 * len(vle)) + 1, vle.index)
    is_weekly = ~kinds.isin(["course", "forum", "glossary"])
    yield (
        "vle",
        vle[["id_site"]].assign(
            activity_type=kinds,
            title=titles.mask(is_weekly, "Week " + week.astype(str) + ": " + titles),
            url=f"{SITE}/mod/" + kinds + "/view.php?id=" + vle.id_site.astype(str),
        ),
    )

    people = known["studentInfo"]
    columns = ["id_student", "gender", "age_band", "disability", "num_of_prev_attempts"]
    yield "studentInfo", people[columns].assign(final_result=people.final_result.map(OUTCOMES))
    number = people.id_student.astype(str)
    tutor = "simulated-tutor-" + (people.id_student % tutors + 1).astype(str)
    if course.is_running(course.date_of(day)):
        yield (
            "roster",
            people[["id_student"]].assign(
                tutor=tutor.mask(people.id_student % 37 == 0),
                name="Simulated Student " + number,
                email="student" + number + "@campus.example",
            ),
        )

    spells = known["studentRegistration"]
    back = spells.id_student.isin(cohort.returners)
    spells = pd.concat(
        [
            spells.assign(date_unregistration=spells.date_unregistration.mask(back & (day >= 3), 3)),
            spells[back & (day >= 10)].assign(date_registration=10),
        ]
    )
    yield "studentRegistration", spells.assign(**{name: dates(spells[name]) for name in spells.columns[1:]})

    deadlines = cohort.deadlines
    deadlines = deadlines[(deadlines.granted <= day) & deadlines.id_student.isin(people.id_student)]
    in_gradebook = deadlines.excused & (deadlines.id_student % 2 == 0)
    yield (
        "studentDeadline",
        deadlines.assign(date=dates(deadlines.date)).drop(columns="granted")[~in_gradebook],
    )
    marks = _gradebook(known["studentAssessment"], work, day)
    marks = marks.assign(
        date_submitted=dates(marks.date_submitted, " 14:00"), date_marked=dates(marks.date_marked)
    )
    excused = deadlines.loc[in_gradebook, ["id_assessment", "id_student"]].assign(score="EX")
    first = pd.DataFrame({"id_assessment": work.id_assessment.iloc[0], "id_student": people.id_student})
    marks = pd.concat([marks, excused])
    empty = first[~first.id_student.isin(marks.id_student[marks.id_assessment == work.id_assessment.iloc[0]])]
    yield "studentAssessment", pd.concat([marks, empty])

    clicks = known["studentVle"]
    mondays = pd.DataFrame({"date": np.arange(0, min(day, course.length) + 1, 7), "sum_click": 3})
    staff = [mondays.assign(id_student=account, id_site=vle.id_site.iloc[0]) for account in STAFF]
    clicks = pd.concat([clicks, *staff], ignore_index=True)
    yield "studentVle", clicks.assign(date=dates(clicks.date, " 12:00"))


def _gradebook(rows: pd.DataFrame, work: pd.DataFrame, day: int) -> pd.DataFrame:
    """Marks as text on each assessment's own scale. Tutors take a week, and some work is on paper."""
    work = work.set_index("id_assessment").loc[rows.id_assessment].set_axis(rows.index)
    marked = rows.date_submitted + 7 * (work.assessment_type == "TMA")
    letters = np.select([rows.score >= least for least in LETTERS.values()], list(LETTERS), "")
    text = (rows.score * work.max_score / 100).round(1).astype("str").mask(work.title == "Essay", letters)
    known = (marked <= day) & rows.score.notna()
    on_paper = (work.title == "Reading report") & (rows.id_student % 25 == 0)
    rows = rows.drop(columns="is_banked").assign(
        score=text.where(known),
        date_marked=marked.where(known),
        date_submitted=rows.date_submitted.mask(on_paper),
    )
    return rows[known | ~on_paper]
