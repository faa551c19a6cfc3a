"""Students' use of the VLE, summed by day, resource and activity type, and their signs of life."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.enrolments import Absences, row_numbers
from nesydrop.cohorts.snapshot import Snapshot

FORUM, NAVIGATION = "forum", "navigation"
ACTIVITY_GROUPS = {
    FORUM: ("forumng",),
    "content": ("oucontent", "page", "dualpane", "htmlactivity"),
    NAVIGATION: ("homepage", "subpage", "sharedsubpage"),
    "files": ("resource", "url", "folder"),
    "quiz": ("quiz", "externalquiz", "questionnaire", "repeatactivity"),
    "collaboration": ("ouwiki", "oucollaborate", "ouelluminate", "glossary", "dataplus"),
    "other": (),
}
"""OULAD's activity types by purpose. A type that is not listed counts as `other`."""

# A day is a holiday if it has under this share of a usual day's students, and a usual day has enough to tell.
HOLIDAY_SHARE = 0.15
HOLIDAY_MIN_STUDENTS = 10
FORUM_SHARE = 0.1
"""A forum that fewer of the cohort have ever opened is not part of the course."""


class Activity:
    """A snapshot's clicks, summed in several ways. Every array has a row for each student.

    Recent windows and idle spells are counted in study days, which leave out closures and holidays, so that
    a week in which everyone is away makes nobody look idle. A student's idle spells start when they join.
    """

    def __init__(self, snapshot: Snapshot, cohort: "Activity | None" = None) -> None:
        self.snapshot = snapshot
        self._cohort = cohort
        self.clicks = snapshot.clicks
        self.size = len(snapshot.students)
        self.first_day: int = cohort.first_day if cohort else int(self.clicks.day.min(initial=0))

    @property
    def cohort(self) -> "Activity":
        return self._cohort or self

    @cached_property
    def by_day(self) -> np.ndarray:
        """Clicks on each calendar day from `first_day` to the snapshot's. Later rows count on the last."""
        return self._sum(self._column, self.snapshot.day - self.first_day + 1, self.clicks.count)

    @cached_property
    def study_day(self) -> np.ndarray:
        """For each calendar day, its number among the study days. A holiday takes the day before's."""
        present = np.count_nonzero(self.cohort.by_day, axis=0)
        in_term = np.arange(len(present)) > -self.first_day
        usual = np.median(present[in_term & (present > 0)]) if present[in_term].any() else 0
        holiday = in_term & (present < HOLIDAY_SHARE * usual) & (usual >= HOLIDAY_MIN_STUDENTS)
        holiday[self.closed_so_far - self.first_day] = True
        return np.cumsum(~holiday) - 1

    @cached_property
    def closed_so_far(self) -> np.ndarray:
        return self.snapshot.closed[self.snapshot.closed <= self.snapshot.day]

    def age_of(self, days: np.ndarray) -> np.ndarray:
        """Study days from each of these days of the course to the snapshot's."""
        column = np.clip(days, self.first_day, self.snapshot.day).astype(int) - self.first_day
        return self.study_day[-1] - self.study_day[column]

    @cached_property
    def age(self) -> np.ndarray:
        """Study days from each entry of `clicks` to the snapshot's day."""
        return (self.study_day[-1] - self.study_day)[self._column]

    @cached_property
    def by_age(self) -> np.ndarray:
        """Clicks on each study day, the newest first."""
        return self._sum(self.age, self.study_day[-1] + 1, self.clicks.count)

    @cached_property
    def term_days(self) -> int:
        """Study days so far, from day 0."""
        return int(self.study_day[-1] - self.study_day[-self.first_day]) + 1

    @cached_property
    def group(self) -> np.ndarray:
        """Each resource's position in `ACTIVITY_GROUPS`."""
        known = {kind: number for number, kinds in enumerate(ACTIVITY_GROUPS.values()) for kind in kinds}
        kinds = self.snapshot.resources.activity_type.tolist()
        return np.array([known.get(kind, len(ACTIVITY_GROUPS) - 1) for kind in kinds], dtype=np.int32)

    def is_in(self, group: str) -> np.ndarray:
        """Whether each resource belongs to this one of `ACTIVITY_GROUPS`."""
        return self.group == list(ACTIVITY_GROUPS).index(group)

    @cached_property
    def by_group(self) -> np.ndarray:
        return self._sum(self._click_group, len(ACTIVITY_GROUPS), self.clicks.count)

    @cached_property
    def recently_by_group(self) -> np.ndarray:
        """Clicks of the last 28 study days."""
        return self._sum(self._click_group, len(ACTIVITY_GROUPS), self.clicks.count * (self.age < 28))

    @cached_property
    def forum_by_day(self) -> np.ndarray:
        in_forum = self.is_in(FORUM)[self.clicks.resource]
        return self._sum(self._column, self.by_day.shape[1], self.clicks.count * in_forum)

    @cached_property
    def by_resource(self) -> csr_array:
        return self._by_resource(slice(None))

    @cached_property
    def recently_by_resource(self) -> csr_array:
        """Clicks of the last 14 study days."""
        return self._by_resource(self.age < 14)

    @cached_property
    def first_login(self) -> np.ndarray:
        """A day of the course, or NaN for never. So is `last_login`."""
        active = self.by_day > 0
        return np.where(active.any(axis=1), active.argmax(axis=1) + self.first_day, np.nan)

    @cached_property
    def last_login(self) -> np.ndarray:
        return self.snapshot.day - days_since(self.by_day[:, ::-1])

    @property
    def has_clicks(self) -> bool:
        return len(self.cohort.clicks.day) > 0

    @cached_property
    def has_forum(self) -> bool:
        visitors = np.count_nonzero(self.cohort.forum_by_day.any(axis=1))
        return bool(visitors >= max(FORUM_SHARE * self.cohort.size, 1))

    @cached_property
    def absences(self) -> tuple[np.ndarray, Absences]:
        """These students' spans away from the course, with the row of each."""
        absences = self.snapshot.absences
        if not len(absences.end):
            return np.zeros(0, int), absences
        row = row_numbers(absences.id_student, self.snapshot.students.id_student)
        return row[row >= 0], absences.take(row >= 0)

    @cached_property
    def joined(self) -> np.ndarray:
        """The day on which the present spell of enrolment began, or 0 if that was by the start."""
        (row, absences), joined = self.absences, np.zeros(self.size, int)
        np.maximum.at(joined, row, absences.end.astype(int))
        return joined

    @cached_property
    def days_enrolled(self) -> np.ndarray:
        """Study days since `joined`."""
        return self.age_of(self.joined)

    @cached_property
    def absent(self) -> np.ndarray:
        """Like `by_age`: whether the student was not yet enrolled, or not for the whole day."""
        (row, absences), absent = self.absences, np.zeros(self.by_age.shape, bool)
        age = np.arange(self.study_day[-1] + 1)
        away = (self.age_of(absences.end)[:, None] <= age) & (age <= self.age_of(absences.start)[:, None])
        np.logical_or.at(absent, row, away)
        return absent

    def absent_share(self, days: int | None = None, *, before: int = 0) -> np.ndarray:
        """The share of a window of study days, or of the course so far, that each was not enrolled for."""
        if not len(row := self.absences[0]):
            return np.zeros(self.size)
        window = self._absent_rows[:, before : before + (days or self.term_days)]
        share = np.zeros(self.size)
        share[row] = window.sum(axis=1) / max(window.shape[1], 1)
        return share

    @cached_property
    def alive(self) -> np.ndarray:
        """Like `by_age`: whether the student clicked or handed in work."""
        work, alive = self.snapshot.work, self.by_age > 0
        row, piece = np.nonzero(np.isfinite(work.active))
        alive[row, self.age_of(work.active[row, piece])] = True
        first = np.where(work.banked, work.active, work.submitted)
        alive[row, self.age_of(first[row, piece])] = True
        return alive

    @cached_property
    def last_active(self) -> np.ndarray:
        """The day of the last click or submission, or NaN."""
        return np.fmax(self.last_login, rowwise.highest(self.snapshot.work.active))

    @cached_property
    def silent_days(self) -> np.ndarray:
        """Study days since the last click or submission, or since joining. NaN in a cohort with no clicks."""
        silent = days_since(self.alive | self.absent)
        return (
            np.where(np.isnan(silent), self.days_enrolled, silent)
            if self.has_clicks
            else np.full(self.size, np.nan)
        )

    def clicks_in(self, days: int, *, before: int = 0) -> np.ndarray:
        """In `days` study days, the last of which was `before` study days ago."""
        return self.by_age[:, before : before + days].sum(axis=1)

    def active_days_in(self, days: int, *, before: int = 0) -> np.ndarray:
        return np.count_nonzero(self.by_age[:, before : before + days], axis=1).astype(float)

    def coverage(self, *, recent: bool = False) -> np.ndarray:
        """Share of the resources opened, each weighed by the square of the share of classmates using it."""
        used = self.cohort.recently_by_resource if recent else self.cohort.by_resource
        weight = popularity(used) ** 2
        return rowwise.ratio(self.by_resource.sign() @ weight, weight.sum())

    @cached_property
    def _absent_rows(self) -> np.ndarray:
        return self.absent[self.absences[0]]

    @cached_property
    def _column(self) -> np.ndarray:
        return np.minimum(self.clicks.day, self.snapshot.day) - self.first_day

    @cached_property
    def _click_group(self) -> np.ndarray:
        return self.group[self.clicks.resource]

    def _sum(self, column: np.ndarray, columns: int, counts: np.ndarray) -> np.ndarray:
        cell = self.clicks.student * np.int64(columns) + column
        totals = np.bincount(cell, counts, self.size * columns)
        return totals.astype(np.float32).reshape(self.size, columns)

    def _by_resource(self, entries: np.ndarray | slice) -> csr_array:
        cells = (self.clicks.student[entries], self.clicks.resource[entries])
        shape = (self.size, len(self.snapshot.resources))
        return csr_array((self.clicks.count[entries].astype(np.float32), cells), shape=shape)


def days_since(newest_first: np.ndarray) -> np.ndarray:
    """The first column of each row that holds a click, or NaN."""
    active = newest_first > 0
    return np.where(active.any(axis=1), active.argmax(axis=1), np.nan)


def popularity(by_resource: csr_array) -> np.ndarray:
    """The share of students who opened each resource."""
    students, resources = by_resource.shape
    return np.bincount(by_resource.indices, minlength=resources) / max(students, 1)
