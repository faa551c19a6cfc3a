"""The trial's lottery, which decides who gets the places nearest the cut-off."""

from typing import Any

import pandas as pd

from nesydrop.cache import content_hash
from nesydrop.interventions.cases import DRAW_COLUMNS, table
from nesydrop.tables.course import Course

CHANCE = 0.5


class Lottery:
    """One night's draws. A person is drawn once, which holds on all their modules until the course ends."""

    def __init__(self, seed: int | None, earlier: pd.DataFrame, night: str) -> None:
        self._seed, self._night = seed, night
        current = earlier[(earlier.until >= night) & (seed is not None)]
        self._is_offered = dict(zip(current.id_student, current.is_offered, strict=True))
        self._draws: list[tuple] = []

    def passed_over(self, person: str) -> bool:
        return not self._is_offered.get(person, True)

    def draw(self, student: Any, course: Course) -> None:
        """Toss for a student who is about to get a place, unless the trial is off or has drawn them."""
        person = student.id_student
        if self._seed is None or person in self._is_offered:
            return
        toss = int(content_hash([self._seed, person, self._night])[:8], 16) / 16**8
        self._is_offered[person] = is_offered = toss < CHANCE
        where = (course.module, course.presentation, person, self._night, course.end.isoformat())
        self._draws.append((*where, CHANCE, is_offered, student.risk))

    @property
    def draws(self) -> pd.DataFrame:
        return table(self._draws, DRAW_COLUMNS)
