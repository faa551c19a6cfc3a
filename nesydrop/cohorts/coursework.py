"""Students' submissions and marks, set against the deadlines and against classmates."""

from functools import cached_property

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.snapshot import EXAM, Snapshot


class Coursework:
    """A snapshot's work. Matrices are students by assessments, and vectors are by assessment."""

    def __init__(self, snapshot: Snapshot, cohort: "Coursework | None" = None) -> None:
        self.snapshot = snapshot
        self._cohort = cohort
        self.score = snapshot.work.score
        self.submitted = ~np.isnan(snapshot.work.submitted)
        self.kind = snapshot.assessments.assessment_type.to_numpy(str)
        self.deadline = np.where(self.kind == EXAM, np.nan, snapshot.assessments.date.to_numpy(float))
        """NaN for an exam, which is never missed while a course runs."""
        self.due = self.deadline + snapshot.settings.grace_days <= snapshot.day
        self.missed = self.due & ~self.submitted

    @property
    def cohort(self) -> "Coursework":
        return self._cohort or self

    @cached_property
    def weight(self) -> np.ndarray:
        """Each piece of coursework's share. A token weight makes means plain where every weight is 0."""
        stated = np.nan_to_num(self.snapshot.assessments.weight.to_numpy(float))
        weight = np.where(self.kind == EXAM, 0, stated + 0.01)
        return weight / max(weight.sum(), 0.01)

    @cached_property
    def handed_in_share(self) -> np.ndarray:
        return np.nan_to_num(rowwise.mean(self.cohort.submitted.T.astype(float)))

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
        return rowwise.last(np.where(self.due, self.missed, np.nan))

    @cached_property
    def earned(self) -> np.ndarray:
        """The mark where known, 0 where missed, else NaN."""
        return np.where(self.missed, 0, self.score)

    @cached_property
    def lateness(self) -> np.ndarray:
        """Days after the deadline, within four weeks either way. Banked work says nothing of punctuality.

        Overdue work is as late as if it came in tonight, so that handing it in never looks worse.
        """
        work, today = self.snapshot.work, self.snapshot.day
        day = np.where(~self.submitted & (self.deadline < today), today, work.submitted)
        return np.where(work.banked, np.nan, np.clip(day - self.deadline, -28, 28))

    @cached_property
    def relative_lateness(self) -> np.ndarray:
        return self.lateness - rowwise.mean(self.cohort.lateness.T)

    @cached_property
    def marks_in_order(self) -> np.ndarray:
        """Each student's marks in the order they were submitted."""
        order = np.argsort(self.snapshot.work.submitted, axis=1, kind="stable")
        return np.take_along_axis(self.score, order, axis=1)
