"""Capacity: how many places a cohort has tonight, and how its tutors share them."""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from difflib import get_close_matches
from typing import Any

import numpy as np

from nesydrop.errors import NesyDropError
from nesydrop.settings import CaseloadSettings
from nesydrop.tables.course import Course

DAY, WEEK = timedelta(days=1), timedelta(days=7)


class WorkingDays:
    """A cohort's working days, counted in lists: the list as of Sunday is the one read on Monday."""

    def __init__(self, course: Course, settings: CaseloadSettings) -> None:
        closed = [course.date_of(day) for first, last in course.closures for day in range(first, last + 1)]
        self._calendar = np.busdaycalendar(" ".join(settings.working_days), closed)

    def between(self, earlier: date, as_of: date) -> int:
        """The lists after `earlier`, up to that of `as_of`, that are read on a working day."""
        return int(np.busday_count(earlier + 2 * DAY, as_of + 2 * DAY, busdaycal=self._calendar))


@dataclass(frozen=True)
class Allowance:
    """A cohort's places on one night.

    A place is given as soon as any part of it is earned, and the rest is owed. So a cohort of 15 can raise
    someone at once, and then three in four weeks. Places that nobody needs are not saved up.
    """

    earned: float
    balance: float
    is_offered: bool = True

    @property
    def places(self) -> int:
        return max(math.ceil(round(self.balance, 9)), 0) if self.is_offered else 0

    def carried(self, raised: int) -> float:
        return min(self.balance - raised, 0) if self.is_offered else self.balance


def allowance(
    course: Course,
    students: int,
    as_of: date,
    last: tuple[date, float] | None,
    days: WorkingDays,
    settings: CaseloadSettings,
) -> Allowance:
    """`last` is the cohort's previous night, and the balance that it carried."""
    if (nightly := settings.capacity_of(course.module, course.presentation)) is not None:
        return Allowance(nightly, nightly)
    is_open = not course.is_closed(as_of + DAY)
    previous, balance = last or (date.min, 0.0)
    lists = days.between(max(previous, as_of - WEEK), as_of) if last else int(is_open)
    earned = lists * students * settings.weekly_share / len(set(settings.working_days))
    # A first or weekly night cannot leave its places to Sunday's, which may never be run.
    stands_alone = previous <= as_of - WEEK and is_open
    return Allowance(earned, balance + earned, stands_alone or days.between(as_of - DAY, as_of) > 0)


def share_places(
    queue: Sequence[Any],
    places: int,
    students: Mapping[str, int],
    raised: Counter[str],
    admit: Callable[[Any], bool],
) -> None:
    """Offer places to the students of `queue` until `admit` has accepted that many.

    Each goes to the tutor who has had the fewest for their number of `students` (Adams's method), and among
    equals to the earliest in the queue. A tutor with nobody waiting leaves theirs to the others.
    """
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for position, student in enumerate(queue):
        waiting[student.tutor].append(position)

    def turn(tutor: str) -> tuple[float, int, str]:
        return raised[tutor] / students[tutor], waiting[tutor].popleft(), tutor

    turns = sorted(map(turn, waiting))
    while turns and places > 0:
        _, position, tutor = heapq.heappop(turns)
        if admit(queue[position]):
            raised[tutor] += 1
            places -= 1
        if waiting[tutor]:
            heapq.heappush(turns, turn(tutor))


def check_capacities(settings: CaseloadSettings, cohorts: Collection[tuple[str, str]]) -> None:
    """Refuse a key of `capacities` that is none of these cohorts or their modules."""
    known = {name for module, presentation in cohorts for name in (module, f"{module}_{presentation}")}
    for key in sorted(settings.capacities.keys() - known):
        nearest = [name for name in known if name.casefold() == key.casefold()] or get_close_matches(
            key, known
        )
        raise NesyDropError(
            f"caseload.capacities in params.yaml names {key}, which is no cohort or module in the data. "
            + (f"Did you mean {nearest[0]}?" if nearest else "Correct it or take it out.")
        )
