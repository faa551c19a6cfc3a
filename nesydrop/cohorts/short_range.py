"""The short-range forecasts: each student's next assignment, and the labels of what they did soon after."""

from functools import cached_property

import numpy as np
import pandas as pd

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import COMPUTER_MARKED, Timeline, cut

HORIZON_DAYS = 14
FORECASTS = ("still_there", "misses_next")
"""That a student logs in or hands in work `HORIZON_DAYS` or more days on, and that they miss the next
assignment that they owe."""
NEXT_WORK_WIDTH = 7


def next_assignment(measures: Measures) -> tuple[np.ndarray, np.ndarray]:
    """Each student's next work still to hand in: its column, and its deadline, which is NaN for none."""
    work = measures.coursework
    ahead = np.where(~work.submitted & (work.deadline >= measures.snapshot.day), work.deadline, np.inf)
    if not ahead.shape[1]:
        return np.zeros(measures.size, int), np.full(measures.size, np.nan)
    return ahead.argmin(axis=1), np.nan_to_num(ahead.min(axis=1), posinf=np.nan)


def next_work_matrix(measures: Measures) -> np.ndarray:
    """What the forecasts know of each student's next assignment, on scales of about 1, or zeros for none.

    Its type, its weight and whether it has none, its place in the course, the days left for it, the share of
    classmates who have handed it in, and how much work of its type the student has missed.
    """
    work, snapshot = measures.coursework, measures.snapshot
    piece, deadline = next_assignment(measures)
    rows = np.flatnonzero(~np.isnan(deadline))
    piece, deadline = piece[rows], deadline[rows]
    alike = work.due[rows] & (work.kind[:, None] == work.kind)[piece]
    matrix = np.zeros((measures.size, NEXT_WORK_WIDTH), np.float32)
    matrix[rows] = np.column_stack(
        [
            work.kind[piece] == COMPUTER_MARKED,
            4 * work.weight[piece],
            work.weight[piece] < 0.002,
            2 * deadline / snapshot.course.length,
            np.minimum(deadline - snapshot.day, 60) / 30,
            2 * work.handed_in_share[piece],
            2 * (work.missed[rows] & alike).sum(axis=1) / (alike.sum(axis=1) + 0.5),
        ]
    )
    return matrix


class FollowUp:
    """What followed any snapshot of `timeline`. It reads the future: labels only, never features."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._people = pd.Index(timeline.students.id_student)

    def labels(self, measures: Measures) -> np.ndarray:
        """Students by `FORECASTS`: 1, 0, or NaN where the tables cannot say."""
        rows, day = self._rows(measures), measures.snapshot.day
        there = np.where(self._can_tell(day), self._last_seen[rows] >= day + HORIZON_DAYS, np.nan)
        piece, deadline = next_assignment(measures)
        owes = ~np.isnan(deadline)
        missed = np.full(len(rows), np.nan)
        handed_in = self.timeline.work.submitted[rows[owes], piece[owes]]
        late = ~(handed_in <= deadline[owes] + self.timeline.settings.grace_days)
        missed[owes] = np.where(self._neglected[piece[owes]], np.nan, late)
        return np.column_stack([there, missed])

    def last_seen(self, measures: Measures) -> np.ndarray:
        """The day of each student's last click or hand-in while enrolled, or minus infinity."""
        return self._last_seen[self._rows(measures)]

    def days_active(self, measures: Measures) -> np.ndarray:
        """On how many of the next `HORIZON_DAYS` each student logged in, or NaN where the log cannot say."""
        rows, day = self._rows(measures), measures.snapshot.day
        count = self._logged_in[rows, day + 1 : day + 1 + HORIZON_DAYS].sum(axis=1)
        return np.where(self._can_tell(day), count, np.nan)

    def _rows(self, measures: Measures) -> np.ndarray:
        return self._people.get_indexer(measures.snapshot.students.id_student)

    def _can_tell(self, day: int) -> bool:
        """Whether the course, and its log, go on for long enough after `day`."""
        return day + HORIZON_DAYS <= self._last_logged_day

    @cached_property
    def _last_logged_day(self) -> int:
        return int(np.flatnonzero(self._logged_in.any(axis=0)).max(initial=-1))

    @cached_property
    def _neglected(self) -> np.ndarray:
        """Work that almost nobody ever handed in, and so nobody missed."""
        return Measures(cut(self.timeline, self.timeline.course.length)).coursework.neglected

    @cached_property
    def _left(self) -> np.ndarray:
        return self.timeline.students.date_unregistration.to_numpy(float)

    @cached_property
    def _logged_in(self) -> np.ndarray:
        """Students by days of the course, while enrolled."""
        clicks, length = self.timeline.clicks, self.timeline.course.length
        counted = (clicks.count > 0) & (clicks.day >= 0) & (clicks.day <= length)
        logged_in = np.zeros((len(self._people), length + 1), bool)
        logged_in[clicks.student[counted], clicks.day[counted]] = True
        return logged_in & ~(np.arange(length + 1) > self._left[:, None])

    @cached_property
    def _last_seen(self) -> np.ndarray:
        work = self.timeline.work
        handed_in = ~np.isnan(work.submitted) & ~work.banked & ~(work.submitted > self._left[:, None])
        days = np.broadcast_to(np.arange(self._logged_in.shape[1], dtype=float), self._logged_in.shape)
        return np.maximum(
            days.max(axis=1, where=self._logged_in, initial=-np.inf),
            work.submitted.max(axis=1, where=handed_in, initial=-np.inf),
        )
