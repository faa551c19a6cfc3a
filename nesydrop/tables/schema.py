"""The tables' columns, types and keys. What their values may be is in the suites."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum


class Kind(Enum):
    """How a column's text is read. The value says what is expected, in a message's words."""

    CODE = "a code"
    ID = "an identifier, written in full (not as 1.23E+11)"
    CATEGORY = "a category"
    BAND = "a band such as 10-20%"
    YES_NO = "Y or N"
    FLAG = "1 or 0"
    WHOLE = "a whole number without a thousands separator"
    DAY = (
        "a whole number of days from the start of the course, a date written as 2014-10-01 (day and month "
        "must not be ambiguous) or a timestamp"
    )
    MARK = "a number, a percentage, EX, or a grade that is listed in tables.letter_grades in params.yaml"
    TEXT = "text"
    NUMBER = "a number"
    DATE = "a date written as 2014-10-01 (day and month must not be ambiguous)"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    blank: bool = False
    """Whether a row may leave it blank."""
    optional: bool = False
    """Whether a file may lack it."""
    default: float | str | None = None
    """What a blank stands for."""
    inferred: bool = False
    """Whether the reader works out a blank from other columns."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """Columns that identify a row. Empty where rows may repeat."""
    optional: bool = False
    """Whether a drop may lack it."""
    private: tuple[str, ...] = ()
    """Columns that no report or message may quote."""

    def column(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]

    def lacking(self, names: Collection[str | None]) -> "Table":
        """The table as it would be if it could do without these columns."""
        columns = (replace(c, blank=True, optional=True) if c.name in names else c for c in self.columns)
        return replace(self, columns=tuple(columns))


def fold(name: str) -> str:
    """A name without its case, spaces and punctuation, so that studentVle is STUDENT_VLE."""
    return re.sub(r"[\W_]+", "", name).casefold()


def _optional(name: str, kind: Kind, default: float | None = None) -> Column:
    return Column(name, kind, blank=True, optional=True, default=default)


COHORT = ["code_module", "code_presentation"]
COHORT_COLUMNS = tuple(Column(name, Kind.CODE) for name in COHORT)
STUDENT = Column("id_student", Kind.ID)
_SITE = Column("id_site", Kind.ID)
_ASSESSMENT = Column("id_assessment", Kind.ID)
_LINK = (_optional("title", Kind.TEXT), _optional("url", Kind.TEXT))

COURSES = Table(
    "courses",
    (
        *COHORT_COLUMNS,
        Column("module_presentation_length", Kind.WHOLE, optional=True, inferred=True),
        Column("start_date", Kind.DATE, optional=True, inferred=True),
        _optional("end_date", Kind.DATE),
    ),
    tuple(COHORT),
)
ASSESSMENTS = Table(
    "assessments",
    (
        *COHORT_COLUMNS,
        _ASSESSMENT,
        Column("assessment_type", Kind.CATEGORY),
        Column("date", Kind.DAY, blank=True),
        Column("weight", Kind.NUMBER, blank=True, default=0),
        *_LINK,
        _optional("max_score", Kind.NUMBER),
        _optional("cutoff", Kind.DAY),
        _optional("optional", Kind.FLAG, default=0),
    ),
    ("id_assessment",),
)
VLE = Table(
    "vle",
    (
        _SITE,
        *COHORT_COLUMNS,
        Column("activity_type", Kind.CATEGORY, blank=True, default="unknown"),
        _optional("week_from", Kind.WHOLE),
        _optional("week_to", Kind.WHOLE),
        *_LINK,
    ),
    (*COHORT, "id_site"),
)
STUDENT_INFO = Table(
    "studentInfo",
    (
        *COHORT_COLUMNS,
        STUDENT,
        _optional("gender", Kind.CATEGORY),
        _optional("region", Kind.CATEGORY),
        _optional("highest_education", Kind.CATEGORY),
        _optional("imd_band", Kind.BAND),
        _optional("age_band", Kind.CATEGORY),
        _optional("num_of_prev_attempts", Kind.WHOLE),
        _optional("studied_credits", Kind.WHOLE),
        _optional("disability", Kind.YES_NO),
        Column("final_result", Kind.CATEGORY, blank=True),
    ),
    (*COHORT, "id_student"),
)
STUDENT_REGISTRATION = Table(
    "studentRegistration",
    (
        *COHORT_COLUMNS,
        STUDENT,
        Column("date_registration", Kind.DAY, blank=True),
        Column("date_unregistration", Kind.DAY, blank=True),
    ),
)
STUDENT_ASSESSMENT = Table(
    "studentAssessment",
    (
        _ASSESSMENT,
        STUDENT,
        Column("date_submitted", Kind.DAY, inferred=True),
        _optional("is_banked", Kind.FLAG, default=0),
        Column("score", Kind.MARK, blank=True),
        _optional("date_marked", Kind.DAY),
    ),
)
STUDENT_VLE = Table(
    "studentVle",
    (*COHORT_COLUMNS, STUDENT, _SITE, Column("date", Kind.DAY), Column("sum_click", Kind.WHOLE)),
)
STUDENT_DEADLINE = Table(
    "studentDeadline",
    (_ASSESSMENT, STUDENT, _optional("date", Kind.DAY), _optional("excused", Kind.FLAG, default=0)),
    optional=True,
)
CLOSURES = Table(
    "closures",
    (
        *(_optional(name, Kind.CODE) for name in COHORT),
        Column("start_date", Kind.DATE),
        Column("end_date", Kind.DATE),
    ),
    optional=True,
)
ROSTER = Table(
    "roster",
    (
        *COHORT_COLUMNS,
        STUDENT,
        _optional("tutor", Kind.ID),
        _optional("name", Kind.TEXT),
        _optional("email", Kind.TEXT),
    ),
    (*COHORT, "id_student"),
    optional=True,
    private=("name", "email"),
)
ROSTER_COLUMNS = [column.name for column in ROSTER.columns]

TABLES = {
    table.name: table
    for table in (
        COURSES,
        ASSESSMENTS,
        VLE,
        STUDENT_INFO,
        STUDENT_REGISTRATION,
        STUDENT_ASSESSMENT,
        STUDENT_VLE,
        STUDENT_DEADLINE,
        CLOSURES,
        ROSTER,
    )
}
