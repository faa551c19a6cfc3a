"""The tables' columns, types and keys. What their values may be is in the suites."""

import re
from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    """How a column's text is read. The value says what is expected, in a message's words."""

    CODE = "a code"
    ID = "an identifier, written in full (not as 1.23E+11)"
    CATEGORY = "a category"
    BAND = "a band such as 10-20%"
    YES_NO = "Y or N"
    FLAG = "1 or 0"
    WHOLE = "a whole number without a thousands separator (days count from the start of the course)"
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


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """Columns that identify a row. Empty where rows may repeat."""

    def column(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]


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

COURSES = Table(
    "courses",
    (*COHORT_COLUMNS, Column("module_presentation_length", Kind.WHOLE), _optional("start_date", Kind.DATE)),
    tuple(COHORT),
)
ASSESSMENTS = Table(
    "assessments",
    (
        *COHORT_COLUMNS,
        _ASSESSMENT,
        Column("assessment_type", Kind.CATEGORY),
        Column("date", Kind.WHOLE, blank=True),
        Column("weight", Kind.NUMBER, blank=True, default=0),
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
        Column("date_registration", Kind.WHOLE, blank=True),
        Column("date_unregistration", Kind.WHOLE, blank=True),
    ),
    (*COHORT, "id_student"),
)
STUDENT_ASSESSMENT = Table(
    "studentAssessment",
    (
        _ASSESSMENT,
        STUDENT,
        Column("date_submitted", Kind.WHOLE),
        _optional("is_banked", Kind.FLAG, default=0),
        Column("score", Kind.NUMBER, blank=True),
        _optional("date_marked", Kind.WHOLE),
    ),
    ("id_assessment", "id_student"),
)
STUDENT_VLE = Table(
    "studentVle",
    (*COHORT_COLUMNS, STUDENT, _SITE, Column("date", Kind.WHOLE), Column("sum_click", Kind.WHOLE)),
)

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
    )
}
