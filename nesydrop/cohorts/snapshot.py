"""A cohort's timeline and its as-of cut, which is the only way from tables to features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables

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
    """In order of deadline. `graded` is false where a score only ticks the work off."""
    clicks: Clicks
    work: Work
    other_enrolments: pd.DataFrame


def build_timeline(tables: CohortTables, settings: CohortSettings) -> Timeline:
    students = tables.student_info.merge(tables.student_registration, on="id_student")
    students = students.sort_values("id_student", ignore_index=True)
    resources = tables.vle.sort_values("id_site", ignore_index=True)
    assessments = tables.assessments.sort_values(["date", "id_assessment"], ignore_index=True)
    assessments["graded"] = ~_ticked(assessments)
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


@dataclass(frozen=True)
class Snapshot(Timeline):
    """What was known of a cohort at the end of `day`. It holds only resources that someone has opened."""

    day: int
    """Never past the course's last day."""


def cut(timeline: Timeline, day: int, *, keep_leavers: bool = False) -> Snapshot:
    """Keep what was known by the end of `day`, of the students enrolled then, or of all who had been."""
    everyone = timeline.students
    left = (everyone.date_unregistration <= day).to_numpy()
    kept = ~(everyone.date_registration > day).to_numpy() & (keep_leavers | ~left)
    students = everyone.assign(date_unregistration=everyone.date_unregistration.where(left))
    students = students[kept].drop(columns="final_result", errors="ignore").reset_index(drop=True)

    clicks = timeline.clicks
    clicks = clicks.take(np.flatnonzero((clicks.day <= day) & (clicks.count > 0) & kept[clicks.student]))
    opened = np.bincount(clicks.resource, minlength=len(timeline.resources)) > 0
    return Snapshot(
        course=timeline.course,
        settings=timeline.settings,
        students=students,
        resources=timeline.resources[opened].reset_index(drop=True),
        assessments=timeline.assessments,
        clicks=Clicks(
            _renumbered(kept)[clicks.student], _renumbered(opened)[clicks.resource], clicks.day, clicks.count
        ),
        work=_cut_work(timeline.work, kept, day, graded=timeline.assessments.graded.to_numpy()),
        other_enrolments=cut_other_enrolments(timeline.other_enrolments, day, timeline.settings.marking_days),
        day=min(day, timeline.course.length),
    )


def cut_other_enrolments(enrolments: pd.DataFrame, day: int, marking_days: int) -> pd.DataFrame:
    """Enrolments that had begun by `day`. A result is known `marking_days` after its course ends."""
    begun = enrolments[(enrolments.start_day <= day) & ~(enrolments.date_registration > day)]
    return begun.assign(
        date_unregistration=begun.date_unregistration.where(begun.date_unregistration <= day),
        final_result=begun.final_result.where(begun.end_day + marking_days <= day),
    )


def _renumbered(kept: np.ndarray) -> np.ndarray:
    return np.cumsum(kept, dtype=np.int32) - 1


def _ticked(assessments: pd.DataFrame) -> np.ndarray:
    """Tutor-marked work without weight, where other coursework has some. Its "marks" are often 1 or 100."""
    coursework = assessments[assessments.assessment_type != EXAM]
    weightless = (assessments.weight == 0) & ~assessments.assessment_type.isin([COMPUTER_MARKED, EXAM])
    return weightless.to_numpy(bool) & (coursework.weight > 0).any()


def _cut_work(work: Work, students: np.ndarray, day: int, graded: np.ndarray) -> Work:
    submitted = work.submitted[students] <= day
    marked = submitted & graded & (work.marked[students] <= day) & ~np.isnan(work.score[students])
    return Work(
        submitted=np.where(submitted, work.submitted[students], np.nan),
        score=np.where(marked, work.score[students], np.nan),
        marked=np.where(marked, work.marked[students], np.nan),
        banked=work.banked[students] & submitted,
    )
