"""The feeds of a cohort: their daily counts, and whether they reach a day.

A stalled feed looks just like students who stopped studying. In OULAD, Christmas Day keeps about a tenth of
the usual students and never none. So a feed is judged by silence that no holiday explains, and the smaller
the cohort, the longer that silence has to last. Days on which the campus is closed are passed over.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course

LEAD_DAYS = 28
"""Daily counts begin this many days before the course."""
USUAL_DAYS = 28
FEWEST_USUAL = 3
"""Students a day below which silence proves nothing."""
MISSED_VISITS = 50
"""Student-days that must be missing before silence counts as a stall."""
TRICKLE = 0.02
"""Share of the usual students that still counts as silence."""
COLLAPSE, COLLAPSE_DAYS = 0.1, 7
"""The same, for a silence of at least that many days."""
GAP_DAYS, RECOVERY_DAYS = 4, 7
"""After a gap that long, students need this many days to show up again."""
FEWEST_STARTERS, FEWEST_SUBMITTERS = 5, 20
OVERDUE_DAYS = 5
ALL_IN_EARLY = 0.9
"""Once this share has handed work in before its day, no more need come."""
WEEK = 7
VANISHED_SHARE = 0.2
"""Of the regulars. Fewer are not told from those who really stop."""
FINISHING_SHARE = 0.15
"""In this last part of a course, students who have finished stop at once, as if their clicks were lost."""


@dataclass(frozen=True)
class CohortEntry:
    """Enough to judge a cohort's feeds and compare drops without opening its files."""

    course: Course
    fingerprint: str
    students: int
    starters: int
    """Students enrolled on day 0."""
    outcomes: int
    submissions: int
    clicks: int
    deadlines: list[int]
    """Days on which weighted coursework is due that is still awaited."""
    daily_students: list[int]
    """Students who clicked, from day -LEAD_DAYS to the last day of the course."""
    daily_clicks: list[int]
    daily_submissions: list[int]
    regulars: list[list[int]] = field(default_factory=list)
    """The four daily counts of `count_regulars`."""

    @classmethod
    def of(cls, course: Course, fingerprint: str, frames: Mapping[str, pd.DataFrame]) -> "CohortEntry":
        """From a cohort's stored frames."""
        students, work, clicks, submissions = (
            frames[name] for name in ("students", "assessments", "clicks", "submissions")
        )
        days = np.arange(-LEAD_DAYS, course.length + 1)

        def daily(when: np.ndarray, weights: np.ndarray | None = None) -> list[int]:
            bins = np.clip(when.astype(int) + LEAD_DAYS + 1, 0, len(days) + 1)
            return np.bincount(bins, weights, len(days) + 2)[1:-1].astype(int).tolist()

        active = np.zeros((len(students), len(days) + 2), bool)
        clicked = clicks.date.to_numpy()
        active[clicks.id_student.to_numpy(), np.clip(clicked + LEAD_DAYS + 1, 0, len(days) + 1)] = True
        active = active[:, 1:-1]
        joined, left = (students[name].to_numpy() for name in ("date_registration", "date_unregistration"))
        owed = (work.assessment_type != "Exam").to_numpy() & (work.weight.to_numpy() > 0)
        due = work.date.to_numpy(float)
        enrolled = ~(joined[:, None] >= due) & ~(left[:, None] < due)
        is_awaited = _handed_in_early(work, submissions) < ALL_IN_EARLY * enrolled.sum(axis=0)
        deadlines = due[owed & ~work.optional.to_numpy(bool) & is_awaited]
        return cls(
            course=course,
            fingerprint=fingerprint,
            students=len(students),
            starters=int((~(joined > 0) & ~(left <= 0)).sum()),
            outcomes=int(students.final_result.count()),
            submissions=len(submissions),
            clicks=int(clicks.sum_click.sum()),
            deadlines=np.unique(deadlines[~np.isnan(deadlines)]).astype(int).tolist(),
            daily_students=active.sum(axis=0).tolist(),
            daily_clicks=daily(clicked, clicks.sum_click.to_numpy()),
            daily_submissions=daily(submissions.date_submitted.to_numpy()[~submissions.is_banked.to_numpy()]),
            regulars=count_regulars(active, left, closed_on(course, days)).tolist(),
        )

    def open_days(self, day: int) -> np.ndarray:
        """The days up to `day` on which the campus was open."""
        days = np.arange(-LEAD_DAYS, day + 1)
        return days[~closed_on(self.course, days)]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "course": {**asdict(self.course), "start": self.course.start.isoformat()}}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "CohortEntry":
        course: dict[str, Any] = {**fields["course"], "start": date.fromisoformat(fields["course"]["start"])}
        course["closures"] = tuple(map(tuple, course.get("closures", ())))
        return cls(**{**fields, "course": Course(**course)})


def _handed_in_early(work: pd.DataFrame, submissions: pd.DataFrame) -> np.ndarray:
    """For each assessment, how many students handed it in before the day on which it is due."""
    due = dict(zip(work.id_assessment.tolist(), work.date.tolist(), strict=True))
    columns = (submissions[name].tolist() for name in ("id_assessment", "id_student", "date_submitted"))
    early = {(piece, student) for piece, student, day in zip(*columns, strict=True) if day < due[piece]}
    counts = Counter(piece for piece, _ in early)
    return np.array([counts[piece] for piece in due], int)


def through(daily: list[int], day: int) -> list[int]:
    """The daily counts up to and including `day`, or to the end of the course if that is sooner."""
    return daily[: max(LEAD_DAYS + day + 1, 0)]


def closed_on(course: Course, days: np.ndarray) -> np.ndarray:
    first, last = np.array(course.closures, int).reshape(-1, 2, 1).transpose(1, 0, 2)
    return ((first <= days) & (days <= last)).any(axis=0)


def count_regulars(active: np.ndarray, left: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """Four counts for each day, from a matrix of students by days and the day on which each left.

    A regular clicked on seven days of the three weeks before this one, and on two in the last of those.
    The counts are of regulars; of those who have vanished, with no click this week; of those who came just
    once; and of students who vanished on any day so far and have not been back.
    """
    days = np.flatnonzero(~closed)
    so_far = np.pad(active[:, days].cumsum(axis=1, dtype=np.int16), ((0, 0), (4 * WEEK, 0)))
    now, week_ago, fortnight_ago, month_ago = (
        so_far[:, (4 - n) * WEEK :][:, : len(days)] for n in (0, 1, 2, 4)
    )
    enrolled = ~(left[:, None] <= days - LEAD_DAYS)
    regular = (week_ago - month_ago >= WEEK) & (week_ago - fortnight_ago >= 2) & enrolled
    vanished = regular & (now == week_ago)
    away = (np.maximum.accumulate(now * vanished, axis=1) == now) & (now > 0) & enrolled
    counts = np.array(
        [kind.sum(axis=0) for kind in (regular, vanished, regular & (now == week_ago + 1), away)]
    )
    counts = np.pad(counts, ((0, 0), (1, 0)))[
        :, np.cumsum(~closed)
    ]  # A closed day keeps the last open one's.
    counts[:3, LEAD_DAYS + round((1 - FINISHING_SHARE) * (len(closed) - LEAD_DAYS)) :] = 0
    return counts


class Feeds:
    """The feeds of a university. Together, its cohorts show a fault that a small one cannot show alone."""

    def __init__(self, entries: Iterable[CohortEntry]) -> None:
        self._entries = list(entries)
        self._pooled: dict[date, int] = {}

    def fault(self, entry: CohortEntry, day: int) -> str | None:
        """Why the cohort must be held back on `day`, or None. Only rows dated up to that day count."""
        day = min(day, entry.course.length)
        days = entry.open_days(day)
        if not len(days):
            return None
        return self._stall(entry, day, days) or self._partial_loss(entry, day) or _lost_work(entry, days)

    def _stall(self, entry: CohortEntry, day: int, days: np.ndarray) -> str | None:
        course, active = entry.course, np.array(entry.daily_students)[days + LEAD_DAYS]

        def days_ago(ago: int) -> date:
            return course.date_of(int(days[-1 - ago]))

        if entry.starters >= FEWEST_STARTERS and days[-1] >= 0:
            if not active.any():
                return f"it has no clicks at all by {course.date_of(day)}, with {entry.starters:,} students"
            before = days[: np.argmax(active > 0)]
            missed = np.count_nonzero(before >= 0)
            is_late = missed > 2 * RECOVERY_DAYS and entry.starters * (missed - 1) >= 2 * MISSED_VISITS
            if is_late and len(days) - len(before) <= USUAL_DAYS:
                return f"its clicks before {course.date_of(int(days[len(before)]))} are missing"

        silent = _silent_days(active)
        if not silent and not active[-1]:
            silent = min(self._silent_everywhere(days_ago(0)), int(np.argmax(active[::-1] > 0)))
        if silent:
            last = days_ago(silent)
            return f"its clicks stopped after {last}, {_days(day - course.day_of(last))} ago"
        for ago in range(1, RECOVERY_DAYS):
            if (gap := _silent_days(active[:-ago])) >= GAP_DAYS:
                return f"its clicks are missing for the {_days(gap)} up to {days_ago(ago)}"
        return None

    def _silent_everywhere(self, when: date) -> int:
        if when not in self._pooled:
            running = [entry for entry in self._entries if entry.course.is_running(when)]
            pooled = np.zeros(LEAD_DAYS + max(entry.course.length for entry in self._entries) + 1, int)
            for entry in running:
                days = entry.open_days(entry.course.day_of(when))
                pooled[len(pooled) - len(days) :] += np.array(entry.daily_students)[days + LEAD_DAYS]
            self._pooled[when] = _silent_days(np.trim_zeros(pooled, "f"))
        return self._pooled[when]

    def _partial_loss(self, entry: CohortEntry, day: int) -> str | None:
        if not entry.regulars:
            return None
        own = np.array(entry.regulars)[:, : LEAD_DAYS + day + 1]
        origin, everyone = self._all_regulars
        start = entry.course.start.toordinal() - origin
        for counts in (own, everyone[:, start : start + own.shape[1]]):
            if (at := _loss_seen(counts)) is not None and own[1, at] >= max(VANISHED_SHARE * own[0, at], 1):
                return (
                    f"the clicks of {own[1, at]:,} of its {own[0, at]:,} regular students stopped in the "
                    f"week to {entry.course.date_of(at - LEAD_DAYS)}, all at once, while the others' went on"
                )
        return None

    @cached_property
    def _all_regulars(self) -> tuple[int, np.ndarray]:
        """The earliest start as an ordinal, and every cohort's counts added up from LEAD_DAYS before it."""
        origin = min(entry.course.start for entry in self._entries).toordinal()
        days = max(entry.course.end for entry in self._entries).toordinal() - origin + LEAD_DAYS + 1
        total = np.zeros((4, days), int)
        for entry in self._entries:
            if entry.regulars:
                start = entry.course.start.toordinal() - origin
                total[:, start : start + len(entry.daily_students)] += entry.regulars
        return origin, total


def _loss_seen(counts: np.ndarray) -> int | None:
    """The day on which a partial loss showed, if half of those who vanished have been away ever since.

    In a lull, regulars who come once in the week outnumber those who do not come. Lost clicks leave none.
    """
    regulars, vanished, once, away = counts
    beyond_chance = vanished - 1.5 * once >= 2.5 * np.sqrt(vanished + 1.5**2 * once + 1)
    for at in np.flatnonzero(beyond_chance & (vanished >= VANISHED_SHARE * regulars)):
        if away[at:].min() >= away[at] - vanished[at] / 2:
            return int(at)
    return None


def _silent_days(active: np.ndarray) -> int:
    """The length of the unexplained silence with which `active` ends, or 0."""
    total = np.concatenate([[0], np.cumsum(active)])
    start = np.arange(1, len(active))
    days = len(active) - start
    usual = (total[start] - total[np.maximum(start - USUAL_DAYS, 0)]) / np.minimum(start, USUAL_DAYS)
    allowed = usual * np.where(days >= COLLAPSE_DAYS, COLLAPSE, TRICKLE)
    is_silent = (usual >= FEWEST_USUAL) & (usual * days >= MISSED_VISITS)
    is_silent &= (total[-1] - total[start] <= allowed * days) & (active[start] <= allowed)
    is_silent &= active[-1:] <= 2 * allowed
    return int(days[is_silent].max(initial=0))


def _lost_work(entry: CohortEntry, days: np.ndarray) -> str | None:
    """Without submissions, everyone would seem to have missed their work.

    Early ones prove nothing: most work comes in on the last day, and some always comes late.
    """
    overdue = (due for due in entry.deadlines if due >= 0 and np.count_nonzero(days > due) >= OVERDUE_DAYS)
    if (due := max(overdue, default=None)) is None or due not in days or entry.starters < FEWEST_SUBMITTERS:
        return None
    if any(through(entry.daily_submissions, int(days[-1]))[LEAD_DAYS + due :]):
        return None
    return f"work was due on {entry.course.date_of(due)}, and no submission has arrived on that day or since"


def _days(count: int) -> str:
    return f"{count} day" if count == 1 else f"{count} days"
