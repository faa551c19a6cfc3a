"""The work that a plan asks a student to hand in, and when."""

import numpy as np

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.timeline import EXAM
from nesydrop.explain.carrying_on import CarryingOn

DAYS_A_PIECE = 3
"""Catching up takes this long for each piece of work."""


class ExtraWork:
    """The limits are the given percentile of on-track classmates."""

    def __init__(
        self, tonight: Measures, carrying_on: CarryingOn, classmates: np.ndarray, percentile: float
    ) -> None:
        self._work = work = tonight.coursework
        self._anyway = carrying_on.submitted
        self._today, self._until = tonight.snapshot.day, carrying_on.snapshot.day
        self._overdue = work.deadline <= self._today
        by_then = ~np.isnan(carrying_on.snapshot.work.submitted[classmates])
        self.most_submissions = int(np.percentile(by_then.sum(axis=1), percentile))
        """By the plan's last day, counted from the start of the course."""
        done = np.percentile(work.submitted[classmates] * 1, percentile, axis=0, method="lower")
        self._done_by_classmates = (done == 1) & (work.kind != EXAM) & ~np.isnan(work.deadline)
        self.most_days_early = np.zeros(len(work.kind))
        """For each assessment, judged by those of its type that were due by now."""
        for kind in np.unique(work.kind):
            early = -work.lateness[classmates][:, work.due & (work.kind == kind)]
            if not np.isnan(early).all():
                self.most_days_early[work.kind == kind] = max(int(np.nanpercentile(early, percentile)), 0)

    def submissions(self, rows: np.ndarray, *, ahead: bool) -> np.ndarray:
        """Students by assessments: the day to hand in, else NaN. It includes what they would hand in anyway.

        Overdue work is caught up, the weightiest first, and coming deadlines are met. With `ahead`, they are
        met early, and work that classmates have done before its deadline is caught up too.
        """
        work, anyway = self._work, self._anyway[rows]
        owed = ~work.submitted[rows] & np.isnan(anyway)
        day = np.maximum(work.deadline - ahead * self.most_days_early, self._today + 1)
        coming = ~self._overdue & (day <= self._until)
        room = self.most_submissions - (~owed).sum(axis=1)

        met = owed & coming & (self._place(owed & coming) <= room[:, None])
        backlog = owed & (self._overdue | (ahead & self._done_by_classmates & ~coming))
        place = self._place(backlog)
        turn = self._today + DAYS_A_PIECE * place
        backlog &= (place <= (room - met.sum(axis=1))[:, None]) & (turn <= self._until)
        return np.select([met | ~np.isnan(anyway), backlog], [day, turn], np.nan)

    def _place(self, queue: np.ndarray) -> np.ndarray:
        """From 1, in each student's queue: overdue work first, then by weight."""
        order = np.lexsort((-self._work.weight, ~self._overdue))
        return queue[:, order].cumsum(axis=1)[:, np.argsort(order)]
