"""What each student owes and when, and their submissions and marks, set against classmates'."""

from functools import cached_property

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.activity import Activity
from nesydrop.cohorts.enrolments import row_numbers
from nesydrop.cohorts.snapshot import Snapshot
from nesydrop.tables.deadlines import EXAM, neglected

MARKS_OVERDUE_DAYS = 28
"""A course that has returned no mark this long after `marking_days` does not record any."""


class Coursework:
    """A snapshot's work. Matrices are students by assessments, and vectors are by assessment.

    Work is missed only by a student who owed it. Nobody owes an exam while the course runs, optional work or
    `neglected` work. A student does not owe what they are excused, or what fell due before they joined.
    """

    def __init__(self, snapshot: Snapshot, activity: Activity, cohort: "Coursework | None" = None) -> None:
        self.snapshot, self._activity, self._cohort = snapshot, activity, cohort
        assessments, today = snapshot.assessments, snapshot.day
        self.kind = assessments.assessment_type.to_numpy(str)
        self._stated_weight = np.nan_to_num(assessments.weight.to_numpy(float))
        self._optional = assessments.optional.to_numpy(bool)
        self.required = (self.kind != EXAM) & ~self._optional
        self.class_deadline = np.where(self.required, assessments.date.to_numpy(float), np.nan)
        self.submitted = ~np.isnan(snapshot.work.submitted)

        self._stated, excused = self._own_deadlines()
        owed = self.required & ~excused & ~self._due_while_absent()
        deadline = first_open_day(self._stated, snapshot.closed)
        passed = owed & (deadline <= today)
        self.neglected: np.ndarray = cohort.neglected if cohort else self._neglected(passed)
        self.owed = owed & ~(passed & self.neglected)
        """Future work too."""
        self.deadline = np.where(self.owed, deadline, np.nan)
        """The student's own, moved to the end of any closure. NaN where the work is undated or not owed."""
        self.due = (self.deadline <= today) & self._grace_is_over(self._stated)
        self.missed = self.due & ~self.submitted

        self.practice = self._optional | (self.neglected & (self._stated_weight == 0))
        """Trying it is a sign of life, and otherwise counts neither for nor against anyone."""
        self.score = np.where(self.practice, np.nan, snapshot.work.score)

    @property
    def cohort(self) -> "Coursework":
        return self._cohort or self

    @cached_property
    def has_work(self) -> bool:
        """False where the course sets none, or none of it reaches the tables."""
        return bool(self.required.any() and (self.cohort.submitted.any() or not self.neglected.any()))

    @cached_property
    def has_deadlines(self) -> bool:
        return self.has_work and bool(np.isfinite(self.cohort.deadline).any())

    @cached_property
    def has_marks(self) -> bool:
        """Whether the course has returned marks, or may yet."""
        snapshot = self.cohort.snapshot
        graded = snapshot.work.active[:, snapshot.assessments.graded.to_numpy() & self.required]
        overdue = graded + snapshot.settings.marking_days + MARKS_OVERDUE_DAYS <= snapshot.day
        return self.has_work and bool(np.isfinite(self.cohort.score).any() or not overdue.any())

    @cached_property
    def class_due(self) -> np.ndarray:
        """What a student with no exception to their name would have missed by now."""
        return (
            (self.class_deadline <= self.snapshot.day)
            & self._grace_is_over(self.class_deadline)
            & ~self.neglected
        )

    @cached_property
    def weight(self) -> np.ndarray:
        """Each piece of coursework's share. A token weight makes means plain where every weight is 0."""
        weight = np.where(self.required, self._stated_weight + 0.01, 0)
        return weight / max(weight.sum(), 0.01)

    @cached_property
    def handed_in_share(self) -> np.ndarray:
        return np.nan_to_num(rowwise.mean(self.cohort.submitted.T.astype(float)))

    @cached_property
    def marked_share(self) -> np.ndarray:
        return np.nan_to_num(rowwise.mean(np.isfinite(self.cohort.score).T.astype(float)))

    @cached_property
    def expected(self) -> np.ndarray:
        """How far each student can be held to what classmates have handed in, from 0 to 1.

        In full once their own deadline has come. Not at all if the class's has come and theirs has not.
        Before either, in proportion to their time on the course.
        """
        today, enrolled = self.snapshot.day, 1 - self._activity.absent_share()[:, None]
        share = np.select([self.deadline <= today, self.class_deadline <= today], [1, 0], enrolled)
        return share * self._counted

    @cached_property
    def waived(self) -> np.ndarray:
        """The rest of `expected`, for work that is not in."""
        return (self._counted - self.expected) * ~self.submitted

    @cached_property
    def mean_mark(self) -> np.ndarray:
        return rowwise.mean(self.cohort.score.T)

    @cached_property
    def standard_score(self) -> np.ndarray:
        """Marks in standard deviations from the cohort's mean. The floor keeps a few early marks calm."""
        return (self.score - self.mean_mark) / np.fmax(rowwise.spread(self.cohort.score.T), 10)

    @cached_property
    def missed_latest(self) -> np.ndarray:
        """For each student, 1 if they missed the latest work due, 0 if not, and NaN if none is due."""
        order = np.argsort(np.where(self.due, self.deadline, np.nan), axis=1, kind="stable")
        return rowwise.last(np.take_along_axis(np.where(self.due, self.missed, np.nan), order, axis=1))

    @cached_property
    def earned(self) -> np.ndarray:
        """The mark where known, 0 where missed, else NaN."""
        return np.where(self.missed, 0, self.score)

    @cached_property
    def lateness(self) -> np.ndarray:
        """Open days after the deadline, within four weeks either way. Banked work has none.

        Overdue work is as late as if it came in tonight, so that handing it in never looks worse.
        """
        work, today = self.snapshot.work, self.snapshot.day
        applies = np.fmin(self._stated, self.class_deadline) <= today
        deadline = np.where(applies, np.where(self.owed, self._stated, np.nan), self.class_deadline)
        day = np.where(~self.submitted & (self.deadline < today), today, work.submitted)
        return np.where(
            work.banked, np.nan, np.clip(self._open_days(day) - self._open_days(deadline), -28, 28)
        )

    @cached_property
    def relative_lateness(self) -> np.ndarray:
        return self.lateness - rowwise.mean(self.cohort.lateness.T)

    @cached_property
    def marks_in_order(self) -> np.ndarray:
        """Each student's marks in the order they were submitted."""
        order = np.argsort(self.snapshot.work.submitted, axis=1, kind="stable")
        return np.take_along_axis(self.score, order, axis=1)

    @property
    def _counted(self) -> np.ndarray:
        return self.required & ~self.neglected

    def _own_deadlines(self) -> tuple[np.ndarray, np.ndarray]:
        """Each student's deadline as stated, and whether they are excused."""
        snapshot, own = self.snapshot, self.snapshot.own_deadlines
        deadline, excused = (
            np.tile(self.class_deadline, (len(self.submitted), 1)),
            np.zeros_like(self.submitted),
        )
        if len(own):
            row = row_numbers(own.id_student, snapshot.students.id_student)
            piece = row_numbers(own.id_assessment, snapshot.assessments.id_assessment)
            cells, latest = (row[row >= 0], piece[row >= 0]), np.full(deadline.shape, np.nan)
            np.fmax.at(latest, cells, own.date.to_numpy(float)[row >= 0])
            np.logical_or.at(excused, cells, own.excused.to_numpy(bool)[row >= 0])
            deadline = np.where(np.isnan(latest), deadline, latest)
        return deadline, excused

    def _due_while_absent(self) -> np.ndarray:
        (row, absences), absent = self._activity.absences, np.zeros_like(self.submitted)
        deadline = self._stated[row]
        np.logical_or.at(
            absent, row, (absences.start[:, None] <= deadline) & (deadline <= absences.end[:, None])
        )
        return absent

    def _neglected(self, passed: np.ndarray) -> np.ndarray:
        owing = passed & np.isnan(self.snapshot.students.date_unregistration.to_numpy(float))[:, None]
        return neglected((owing & self.submitted).sum(axis=0), owing.sum(axis=0), self._stated_weight)

    def _grace_is_over(self, deadline: np.ndarray) -> np.ndarray:
        waited = self._open_days(np.array(self.snapshot.day)) - self._open_days(deadline)
        return waited >= self.snapshot.settings.grace_days

    def _open_days(self, day: np.ndarray) -> np.ndarray:
        """`day` on a calendar without the closures so far. A closed day is the day of reopening."""
        closed = self.snapshot.closed
        return day - np.searchsorted(closed[closed <= self.snapshot.day], day)


def first_open_day(days: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """Each of `days`, or the day of reopening if it falls in a closure."""
    if not len(closed):
        return days
    reopening = np.setdiff1d(closed + 1, closed)
    following = np.minimum(np.searchsorted(reopening, days), len(reopening) - 1)
    return np.where(np.isin(days, closed), reopening[following], days)
