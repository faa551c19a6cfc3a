"""The activity and work that a plan adds to a student's own pace."""

from dataclasses import astuple

import numpy as np
from scipy.sparse import csr_array

from nesydrop.cohorts.activity import FORUM
from nesydrop.cohorts.edits import joined
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import EXAM, Clicks
from nesydrop.explain.plans.plan import Effort
from nesydrop.explain.plans.what_if import StatusQuo


class Pace:
    """Some students' clicks over the `days` that end with `until`, counted as `Effort` counts them."""

    def __init__(self, clicks: Clicks, students: int, is_forum: np.ndarray, until: int, days: int) -> None:
        self.clicks, self.students = clicks, students
        cell = clicks.student * np.int64(days) + (clicks.day - until + days - 1)
        self.by_day, self.forum_by_day = (
            np.bincount(cell, counts, students * days).reshape(students, days).astype(int)
            for counts in (clicks.count, clicks.count * is_forum[clicks.resource])
        )
        cells = (clicks.student, clicks.resource)
        self.by_resource = csr_array((clicks.count, cells), shape=(students, len(is_forum)))
        self.efforts = np.column_stack(
            [
                np.count_nonzero(self.by_day, axis=1),
                self.by_day.sum(axis=1),
                np.diff(self.by_resource.indptr),
                np.count_nonzero(self.forum_by_day, axis=1),
                self.forum_by_day.sum(axis=1),
            ]
        )
        """Students by the fields of `Effort`."""

    def percentile(self, percentile: float) -> Effort:
        """Rounded down, so that it never asks for more than that share of these students do."""
        return Effort(*np.percentile(self.efforts, percentile, axis=0).astype(int).tolist())


class ExtraActivity:
    """Tops students up to an effort: on evenly spread days, and on what on-track classmates use most."""

    def __init__(self, then: Measures, classmates: Clicks, count: int, days: int) -> None:
        """For the `days` that end on the day of `then`, in which `count` classmates make these clicks."""
        self._is_forum = then.activity.is_in(FORUM)
        self._until, self._days = then.snapshot.day, days
        self.classmates = self.pace(classmates, count)
        used = self.classmates.by_resource
        self.users = np.bincount(used.indices, minlength=used.shape[1])
        """How many on-track classmates have lately used each resource."""
        ranked = np.argsort(-self.users, kind="stable")[: np.count_nonzero(self.users)]
        self._material, self._forum = ranked[~self._is_forum[ranked]], ranked[self._is_forum[ranked]][:1]
        self._clicks_each = used.sum(axis=0) / np.maximum(self.users, 1)
        self._day_order = _spread_out(days)

    def pace(self, clicks: Clicks, students: int) -> Pace:
        return Pace(clicks, students, self._is_forum, self._until, self._days)

    def clicks(self, own: Pace, aim: Effort) -> Clicks:
        """Nothing is added to a measure in which a student already does as much as `aim`."""
        days, clicks, resources, forum_days, forum_clicks = np.maximum(astuple(aim) - own.efforts, 0).T
        active = own.by_day > 0
        new_days = self._pick_days(~active, np.minimum(days, clicks // 2))
        active |= new_days

        in_forum = own.by_resource[:, self._forum].toarray().sum(axis=1) > 0
        may_join = (in_forum | (resources > 1)) & (len(self._forum) > 0)
        forum_clicks = np.minimum(forum_clicks, clicks // 2) * may_join
        new_forum_days = self._pick_days(
            active & (own.forum_by_day == 0), np.minimum(forum_days, forum_clicks)
        )
        forum_clicks *= new_forum_days.any(axis=1)
        forum_days = np.broadcast_to(forum_clicks[:, None] > 0, (own.students, len(self._forum)))
        forum = self._lay_out(forum_clicks, new_forum_days, self._forum, forum_days)

        clicks, resources = clicks - forum_clicks, resources - ((forum_clicks > 0) & ~in_forum)
        material = self._material[: 2 * aim.resources]
        in_use = own.by_resource[:, material].toarray() > 0
        chosen = _first(~in_use, np.minimum(resources, clicks))
        chosen |= _first(in_use, clicks - chosen.sum(axis=1))
        study_days = new_days | _first(active & ~new_days, clicks - new_days.sum(axis=1))
        return joined(forum, self._lay_out(clicks, study_days, material, chosen))

    def _pick_days(self, free: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return _first(free[:, self._day_order], counts)[:, np.argsort(self._day_order)]

    def _lay_out(
        self, clicks: np.ndarray, days: np.ndarray, resources: np.ndarray, chosen: np.ndarray
    ) -> Clicks:
        """Share each student's `clicks` evenly among `days`, and among `chosen` as classmates do.

        Picture everyone's clicks in one long row, cut once into days and again into resources. Each piece
        is an entry.
        """
        clicks = clicks * (days.any(axis=1) & chosen.any(axis=1))
        student, day, day_ends = _share_out(clicks, days * 1.0)
        _, resource, resource_ends = _share_out(clicks, chosen * self._clicks_each[resources])
        ends = np.union1d(day_ends, resource_ends)
        by_day, by_resource = np.searchsorted(day_ends, ends), np.searchsorted(resource_ends, ends)
        calendar_day = day[by_day] + self._until - self._days + 1
        return Clicks(
            student[by_day], resources[resource[by_resource]], calendar_day, np.diff(ends, prepend=0)
        )


def _first(eligible: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return eligible & (eligible.cumsum(axis=1) <= counts[:, None])


def _share_out(totals: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split each total among the weighted columns, one at least to each. Gives rows, columns and ends."""
    taking = (weights > 0) & (totals > 0)[:, None]
    row, column = np.nonzero(taking)
    running = weights.cumsum(axis=1)
    spare = (totals - taking.sum(axis=1))[row] * running[row, column] / running[row, -1:].sum(axis=1)
    return (
        row,
        column,
        (totals.cumsum() - totals)[row] + taking.cumsum(axis=1)[taking] + spare.round().astype(int),
    )


def _spread_out(days: int) -> np.ndarray:
    """The days in an order whose every beginning is evenly spread: the last, then the furthest from any."""
    order = [-1, days - 1]
    while len(order) <= days:
        order.append(int(np.abs(np.arange(days)[:, None] - order).min(axis=1).argmax()))
    return np.array(order[1 : days + 1], dtype=int)


DAYS_A_PIECE = 3
"""Catching up takes this long for each piece of work."""


class ExtraWork:
    """The limits are the given percentile of on-track classmates."""

    def __init__(
        self, tonight: Measures, status_quo: StatusQuo, classmates: np.ndarray, percentile: float
    ) -> None:
        self._work = work = tonight.coursework
        self._anyway = status_quo.submitted
        self._today, self._until = tonight.snapshot.day, status_quo.snapshot.day
        self._overdue = work.class_deadline <= self._today
        by_then = ~np.isnan(status_quo.snapshot.work.submitted[classmates])
        self.most_submissions = int(np.percentile(by_then.sum(axis=1), percentile))
        """By the plan's last day, counted from the start of the course."""
        done = np.percentile(work.submitted[classmates] * 1, percentile, axis=0, method="lower")
        self._done_by_classmates = (done == 1) & (work.kind != EXAM) & ~np.isnan(work.class_deadline)
        self.most_days_early = np.zeros(len(work.kind))
        """For each assessment, judged by those of its type that were due by now."""
        for kind in np.unique(work.kind):
            early = -work.lateness[classmates][:, work.class_due & (work.kind == kind)]
            if not np.isnan(early).all():
                self.most_days_early[work.kind == kind] = max(int(np.nanpercentile(early, percentile)), 0)

    def submissions(self, rows: np.ndarray, *, ahead: bool) -> np.ndarray:
        """Students by assessments: the day to hand in, else NaN. It includes what they would hand in anyway.

        Overdue work is caught up, the weightiest first, and coming deadlines are met. With `ahead`, they are
        met early, and work that classmates have done before its deadline is caught up too.
        """
        work, anyway = self._work, self._anyway[rows]
        owed = ~work.submitted[rows] & np.isnan(anyway)
        day = np.maximum(work.class_deadline - ahead * self.most_days_early, self._today + 1)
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
