"""The feeds of a cohort: their daily counts, and whether they reach a day.

In OULAD, Christmas Day keeps about a tenth of the usual students and never none. So a feed is judged by
silence that no holiday explains, and the smaller the cohort, the longer that silence has to last.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import numpy as np

from nesydrop.tables.course import Course

LEAD_DAYS = 28
"""Daily counts begin this many days before the course."""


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
    """Days on which weighted coursework is due."""
    daily_students: list[int]
    """Students who clicked, from day -LEAD_DAYS to the last day of the course."""
    daily_clicks: list[int]
    daily_submissions: list[int]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "course": {**asdict(self.course), "start": self.course.start.isoformat()}}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "CohortEntry":
        course: dict[str, Any] = {**fields["course"], "start": date.fromisoformat(fields["course"]["start"])}
        course["closures"] = tuple(map(tuple, course.get("closures", ())))
        return cls(**{**fields, "course": Course(**course)})


def through(daily: list[int], day: int) -> list[int]:
    """The daily counts up to and including `day`, or to the end of the course if that is sooner."""
    return daily[: max(LEAD_DAYS + day + 1, 0)]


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


def feed_fault(entry: CohortEntry, day: int, university: Iterable[CohortEntry]) -> str | None:
    """Why the cohort must be held back on `day`, or None. Only rows dated up to that day count."""
    day = min(day, entry.course.length)
    return _click_fault(entry, day, university) or _submission_fault(entry, day)


def _click_fault(entry: CohortEntry, day: int, university: Iterable[CohortEntry]) -> str | None:
    course, active = entry.course, np.array(through(entry.daily_students, day), int)
    first = int(np.flatnonzero(active)[0]) - LEAD_DAYS if active.any() else day + 1
    if entry.starters >= FEWEST_STARTERS and entry.starters * (first - 1) >= 2 * MISSED_VISITS:
        if first > day:
            return f"it has no clicks at all by {course.date_of(day)}, with {entry.starters:,} students"
        if first > 2 * RECOVERY_DAYS and day - first < USUAL_DAYS:
            return f"its clicks before {course.date_of(first)} are missing"

    silent = _silent_days(active)
    if not silent and len(active) and not active[-1]:
        silent = min(_silent_days(_pooled(entry, day, university)), int(np.argmax(active[::-1] > 0)))
    if silent:
        return f"its clicks stopped after {course.date_of(day - silent)}, {_days(silent)} ago"
    for ago in range(1, RECOVERY_DAYS):
        if (gap := _silent_days(active[:-ago])) >= GAP_DAYS:
            return f"its clicks are missing for the {_days(gap)} up to {course.date_of(day - ago)}"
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


def _pooled(entry: CohortEntry, day: int, university: Iterable[CohortEntry]) -> np.ndarray:
    """Daily students of all running cohorts, which shows a stall that small cohorts cannot show alone."""
    when, pooled = entry.course.date_of(day), np.zeros(LEAD_DAYS + day + 1, int)
    for other in university:
        if other.course.is_running(when):
            active = through(other.daily_students, other.course.day_of(when))[-len(pooled) :]
            pooled[-len(active) :] += active
    return pooled


def _submission_fault(entry: CohortEntry, day: int) -> str | None:
    """Without submissions, everyone would seem to have missed their work.

    Early ones prove nothing: most work comes in on the last day, and some always comes late.
    """
    due = max((deadline for deadline in entry.deadlines if 0 <= deadline <= day - OVERDUE_DAYS), default=None)
    if due is None or entry.starters < FEWEST_SUBMITTERS:
        return None
    if any(through(entry.daily_submissions, day)[LEAD_DAYS + due :]):
        return None
    return f"work was due on {entry.course.date_of(due)}, and no submission has arrived on that day or since"


def _days(count: int) -> str:
    return f"{count} day" if count == 1 else f"{count} days"
