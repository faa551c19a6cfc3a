"""How a drop is read: the institution's own words, and the limits."""

import codecs
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from nesydrop.settings.section import Section

ActivityType = Literal[
    "dataplus", "dualpane", "externalquiz", "folder", "forumng", "glossary", "homepage", "htmlactivity",
    "oucollaborate", "oucontent", "ouelluminate", "ouwiki", "page", "questionnaire", "quiz", "repeatactivity",
    "resource", "sharedsubpage", "subpage", "url",
]  # fmt: skip
LETTER_GRADES: dict[str, float | None] = {
    "A+": 99, "A": 96, "A-": 91, "B+": 88, "B": 85, "B-": 81, "C+": 78, "C": 75, "C-": 71,
    "D+": 68, "D": 65, "D-": 61, "F": 30, "complete": None, "incomplete": 0,
}  # fmt: skip


class TableSettings(Section):
    """How a drop is read: the institution's own words, and the limits."""

    activity_types: dict[str, ActivityType] = Field(default={})
    """Your words for kinds of resource, as in {"Diskussion": "forumng"}. The usual targets are forumng,
    oucontent, homepage, subpage, resource, url and quiz. Moodle's and Canvas's words need no entry."""
    assessment_types: dict[str, Literal["TMA", "CMA", "Exam"]] = Field(default={})
    """Your words for work that a tutor marks (TMA), work that a computer marks (CMA) and exams (Exam)."""
    outcomes: dict[str, Literal["Distinction", "Pass", "Fail", "Withdrawn"] | None] = Field(default={})
    """Your words for Distinction, Pass, Fail and Withdrawn. With null, the result is not known yet."""
    letter_grades: dict[str, Annotated[float, Field(ge=0, le=100)] | None] = Field(default=LETTER_GRADES)
    """Each grade as a mark out of 100: by default, about the middle of its band in Moodle and Canvas. With
    null, the work is done and has no mark."""
    encoding: str | None = None
    """Encoding of text files, such as cp1252. Unset, they are Unicode (UTF-8 or UTF-16)."""
    max_gigabytes: PositiveFloat = 20
    """Largest drop, as delivered."""
    max_unpacked_gigabytes: PositiveFloat = 30
    """Most that a drop's compressed files may unpack to."""
    max_click_rows: PositiveInt = 400_000_000
    """Most rows of studentVle."""
    max_table_rows: PositiveInt = 10_000_000
    """Most rows of any other table."""
    max_cohorts: PositiveInt = 5_000
    """Most rows of courses."""
    max_cohort_students: PositiveInt = 200_000
    """Most students in one cohort."""
    max_cohort_resources: PositiveInt = 20_000
    """Most resources in one cohort."""
    max_cohort_click_rows: PositiveInt = 50_000_000
    """Most rows of studentVle in one cohort."""
    max_history_change: float = Field(default=0.1, gt=0)
    """Share by which a cohort's past clicks, submissions or students may fall between drops."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error
