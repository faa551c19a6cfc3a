"""A cohort's timeline and its as-of cut, which is the only way from tables to features."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nesydrop.cohorts.enrolments import (
    NEVER,
    Absences,
    Arrays,
    OtherEnrolments,
    in_order,
    join_spells,
    row_numbers,
)
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables
from nesydrop.tables.deadlines import EXAM, misdated

COMPUTER_MARKED = "CMA"


@dataclass(frozen=True)
class Clicks(Arrays):
    """One entry for each student, resource and day. Students and resources are row numbers."""

    student: np.ndarray
    resource: np.ndarray
    day: np.ndarray
    count: np.ndarray


@dataclass(frozen=True)
class Work(Arrays):
    """Matrices of students by assessments, NaN where nothing has happened."""

    submitted: np.ndarray
    """The day of the first attempt."""
    score: np.ndarray
    marked: np.ndarray
    """The day from which the score is known."""
    banked: np.ndarray
    """True where the result was carried over from an earlier presentation."""
    active: np.ndarray
    """The day of the latest attempt, unless that was banked."""


@dataclass(frozen=True)
class Resubmissions:
    """The attempts after each first one, oldest first. `work` holds vectors."""

    cell: np.ndarray
    """The position in a flattened matrix of students by assessments."""
    work: Work


@dataclass(frozen=True)
class _Cohort:
    course: Course
    settings: CohortSettings
    students: pd.DataFrame
    """studentInfo with each student's first registration and last unregistration, in order of id_student."""
    absences: Absences
    resources: pd.DataFrame
    """In order of id_site."""
    assessments: pd.DataFrame
    """In order of deadline, which is blank if misdated. `graded` is false where a score is only a tick."""
    own_deadlines: pd.DataFrame
    """studentDeadline. It does not say when one was granted, so it reaches no feature until it applies."""
    closed: np.ndarray
    """The days of all announced closures, in order."""
    clicks: Clicks
    work: Work
    other_enrolments: OtherEnrolments


@dataclass(frozen=True)
class Timeline(_Cohort):
    """All that the tables say of a cohort, the future included. Features come from `cut` alone."""

    resubmissions: Resubmissions
    """`work` holds first attempts only."""

    @cached_property
    def students_without_results(self) -> pd.DataFrame:
        return self.students.drop(columns="final_result", errors="ignore")

    def left_on(self, day: int) -> np.ndarray:
        """For each student who has left by `day` and not come back by then, the day they left. Else NaN."""
        last = self.students.date_unregistration.to_numpy(float)
        left = np.where(last <= day, last, np.nan)
        start, end = self.absences.start, self.absences.end
        if (away := (start > -NEVER) & (start <= day) & (day < end)).any():
            left[row_numbers(self.absences.id_student[away], self.students.id_student)] = start[away]
        return left

    def registered(self, day: int) -> np.ndarray:
        return ~(self.students.date_registration.to_numpy(float) > day)

    def enrolled(self, day: int) -> np.ndarray:
        return self.registered(day) & np.isnan(self.left_on(day))


@dataclass(frozen=True)
class Snapshot(_Cohort):
    """What was known of a cohort at the end of `day`. It holds only resources that someone has opened."""

    day: int
    """Never past the course's last day."""


def build_timeline(tables: CohortTables, settings: CohortSettings) -> Timeline:
    students, absences = join_spells(tables)
    resources = in_order(tables.vle, tables.vle.id_site.to_numpy(str))
    assessments = _assessments(tables)
    clicks = Clicks(
        student=row_numbers(tables.student_vle.id_student, students.id_student),
        resource=row_numbers(tables.student_vle.id_site, resources.id_site),
        day=tables.student_vle.date.to_numpy(np.int32),
        count=tables.student_vle.sum_click.to_numpy(np.int32),
    )
    work, resubmissions = _attempts(tables, students, assessments, settings)
    spans = zip(tables.closures.start_day.tolist(), tables.closures.end_day.tolist(), strict=True)
    closed = {day for start, end in spans for day in range(max(int(start), 1), int(end) + 1)}
    return Timeline(
        course=tables.course,
        settings=settings,
        students=students,
        absences=absences,
        resources=resources,
        assessments=assessments,
        own_deadlines=tables.student_deadline,
        closed=np.array(sorted(closed), int),
        clicks=clicks,
        work=work,
        other_enrolments=OtherEnrolments.of(tables.other_enrolments),
        resubmissions=resubmissions,
    )


def cut(timeline: Timeline, day: int, *, keep_leavers: bool = False) -> Snapshot:
    """Keep what was known by the end of `day`, of the students enrolled then, or of all who had been."""
    left = timeline.left_on(day)
    kept = timeline.registered(day) & (keep_leavers | np.isnan(left))
    students = _rows(timeline.students_without_results, kept)
    students["date_unregistration"] = left[kept]

    clicks = timeline.clicks
    clicks = clicks.take(np.flatnonzero((clicks.day <= day) & (clicks.count > 0) & kept[clicks.student]))
    opened = np.bincount(clicks.resource, minlength=len(timeline.resources)) > 0

    work = known_work(_latest_attempts(timeline, day).take(kept), day, timeline.assessments)
    # A gradebook that fills a column with 0 before marking says nothing of anyone.
    marked = (work.score > 0).any(axis=0)
    work = replace(
        work, score=np.where(marked, work.score, np.nan), marked=np.where(marked, work.marked, np.nan)
    )
    return Snapshot(
        course=timeline.course,
        settings=timeline.settings,
        students=students,
        absences=timeline.absences.take((timeline.absences.end > 0) & (timeline.absences.end <= day)),
        resources=_rows(timeline.resources, opened),
        assessments=timeline.assessments,
        own_deadlines=timeline.own_deadlines,
        closed=timeline.closed,
        clicks=Clicks(
            _renumbered(kept)[clicks.student], _renumbered(opened)[clicks.resource], clicks.day, clicks.count
        ),
        work=work,
        other_enrolments=timeline.other_enrolments.known_on(day, timeline.settings.marking_days),
        day=min(day, timeline.course.length),
    )


def known_work(work: Work, day: int, assessments: pd.DataFrame) -> Work:
    """Without the submissions and marks that come after `day`."""
    submitted = work.submitted <= day
    marked = submitted & assessments.graded.to_numpy() & (work.marked <= day) & ~np.isnan(work.score)
    return Work(
        submitted=np.where(submitted, work.submitted, np.nan),
        score=np.where(marked, work.score, np.nan),
        marked=np.where(marked, work.marked, np.nan),
        banked=work.banked & submitted,
        active=np.where(work.active <= day, work.active, np.nan),
    )


def marking_delay(assessments: pd.DataFrame, settings: CohortSettings) -> np.ndarray:
    """Days from submission to mark, for each assessment, where the tables do not say."""
    return np.where(assessments.assessment_type.to_numpy(str) == COMPUTER_MARKED, 0, settings.marking_days)


def _rows(frame: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    rows = frame.take(np.flatnonzero(kept))
    rows.index = pd.RangeIndex(len(rows))
    return rows


def _renumbered(kept: np.ndarray) -> np.ndarray:
    return np.cumsum(kept, dtype=np.int32) - 1


def _assessments(tables: CohortTables) -> pd.DataFrame:
    stated = tables.assessments
    deadline, weight = stated.date.to_numpy(float), stated.weight.to_numpy(float)
    kind = stated.assessment_type.to_numpy(str)
    # Tutor-marked work without weight, where other coursework has some, is often "marked" 1 or 100.
    ticked = (weight == 0) & (kind != COMPUTER_MARKED) & (kind != EXAM) & (weight[kind != EXAM] > 0).any()
    dated = np.where(misdated(deadline, tables.course), np.nan, deadline)
    return in_order(stated.assign(date=dated, graded=~ticked), dated, stated.id_assessment.to_numpy(str))


def _attempts(
    tables: CohortTables, students: pd.DataFrame, assessments: pd.DataFrame, settings: CohortSettings
) -> tuple[Work, Resubmissions]:
    rows, shape = tables.student_assessment, (len(students), len(assessments))
    piece = row_numbers(rows.id_assessment, assessments.id_assessment)
    cell = row_numbers(rows.id_student, students.id_student).astype(int) * shape[1] + piece
    submitted, score, marked, banked = (
        rows[column].to_numpy(float) for column in ("date_submitted", "score", "date_marked", "is_banked")
    )
    expected = submitted + np.where(banked == 1, 0, marking_delay(assessments, settings)[piece])
    marked = np.where(np.isnan(marked), expected, marked)
    attempts = Work(submitted, score, marked, banked == 1, np.where(banked == 1, np.nan, submitted))

    order = np.lexsort((np.nan_to_num(score, nan=-1), marked, banked != 1, submitted, cell))
    is_first = np.diff(cell[order], prepend=-1) > 0
    first, later = order[is_first], order[~is_first]

    def matrix(values: np.ndarray) -> np.ndarray:
        cells = np.full(shape, False if values.dtype == bool else np.nan)
        cells.flat[cell[first]] = values[first]
        return cells

    work = Work(*(matrix(getattr(attempts, field.name)) for field in fields(Work)))
    return work, Resubmissions(cell[later], attempts.take(later))


def _latest_attempts(timeline: Timeline, day: int) -> Work:
    """The first attempts, each with the mark of the latest attempt that has one by `day`."""
    work, cell, again = timeline.work, timeline.resubmissions.cell, timeline.resubmissions.work
    if not len(cell):
        return work
    score, marked, active = work.score.copy(), work.marked.copy(), work.active.copy()
    known = np.flatnonzero((again.submitted <= day) & (again.marked <= day) & ~np.isnan(again.score))
    latest = known[np.diff(cell[known], append=score.size) > 0]
    score.flat[cell[latest]], marked.flat[cell[latest]] = again.score[latest], again.marked[latest]
    np.fmax.at(active.reshape(-1), cell, np.where(again.active <= day, again.active, np.nan))
    return replace(work, score=score, marked=marked, active=active)
