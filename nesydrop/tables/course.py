"""A cohort's identity and calendar."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from urllib.parse import quote


@dataclass(frozen=True, order=True)
class Course:
    """One presentation of one module. Day 0 is `start`, and day `length` is its last."""

    module: str
    presentation: str
    start: date
    length: int
    closures: tuple[tuple[int, int], ...] = field(default=(), repr=False, compare=False)
    """The first and last day of each closure, in order. No two touch."""

    @property
    def name(self) -> str:
        return f"{self.module}_{self.presentation}"

    @property
    def slug(self) -> str:
        """The name as one safe segment of a path or an object key."""
        return quote(self.name, safe="")

    @property
    def end(self) -> date:
        return self.date_of(self.length)

    def day_of(self, when: date) -> int:
        return (when - self.start).days

    def date_of(self, day: int) -> date:
        return self.start + timedelta(days=day)

    def is_running(self, when: date) -> bool:
        return self.start <= when <= self.end

    def is_closed(self, when: date) -> bool:
        return any(first <= self.day_of(when) <= last for first, last in self.closures)
