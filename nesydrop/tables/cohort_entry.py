"""What the index of a data version says about one cohort."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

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
        return cls(**{**fields, "course": Course(**course)})


def through(daily: list[int], day: int) -> list[int]:
    """The daily counts up to and including `day`, or to the end of the course if that is sooner."""
    return daily[: max(LEAD_DAYS + day + 1, 0)]
