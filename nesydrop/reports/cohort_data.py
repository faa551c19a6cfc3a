"""A cohort's finished data: all that its pages and interventions.csv say of one night."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from nesydrop.interventions.terms import RAISED
from nesydrop.tables.course import Course

BlankOrDate = Annotated[date | None, BeforeValidator(lambda value: value or None)]


class Data(BaseModel):
    """Plain values, which survive JSON. Any object with the same attributes can stand for one."""

    model_config = ConfigDict(frozen=True, from_attributes=True)


class TrendPoint(Data):
    day: int
    enrolled: int
    at_risk: int

    @property
    def share(self) -> float:
        return self.at_risk / max(self.enrolled, 1)


class CaseCounts(Data):
    students: int = 0
    open: int = 0
    """In the tutors' queue, the overdue among them."""
    overdue: int = 0
    check_ins: int = 0

    def __add__(self, other: "CaseCounts") -> "CaseCounts":
        return CaseCounts(**{name: count + getattr(other, name) for name, count in self})


class CohortSummary(Data):
    """A cohort's line in the index. It names no student, and its counts by term leave out opt-outs."""

    cohort: str
    as_of: date
    day: int
    length: int
    enrolled: int
    at_risk: int
    statuses: dict[str, int]
    severities: dict[str, int]
    interventions: dict[str, int]
    trend: list[TrendPoint]
    """From the earliest day to tonight."""
    cases: CaseCounts = CaseCounts()
    tutors: dict[str, CaseCounts] = {}
    starter: bool = False
    """Whether the starter model scored it."""

    @property
    def listed(self) -> int:
        """The rows of interventions.csv."""
        return sum(self.statuses.values())

    @property
    def raised(self) -> int:
        return sum(self.statuses[status] for status in RAISED)


class Case(Data):
    """A student's place in the night's caseload. It is empty for someone who is not listed."""

    priority: int = 0
    status: str = ""
    status_note: str = ""
    raised: bool = False
    severity: str = ""
    intervention: str = ""
    basis: str = ""
    queue: str = ""
    case_id: str = ""
    open: bool = False
    overdue: bool = False
    opened_on: BlankOrDate = None
    raised_on: BlankOrDate = None
    tutor: str = ""


class Contact(Data):
    date: str
    outcome: str
    staff: str
    note: str
    record_id: str


class WarningSign(Data):
    """An atom, as tutors read it."""

    label: str
    definition: str
    applies: bool = True
    """Whether it can be told of this cohort."""
    is_widespread: bool = False
    """Whether it holds for so many that the data is probably at fault."""


class ActionText(Data):
    text: str
    heading: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    message: str
    subject: str = ""
    links: tuple[tuple[str, str], ...] = ()
    """Titles and addresses."""
    peers: tuple[str, ...] = ()


class PlanText(Data):
    text: str
    steps: tuple[str, ...]
    outlook: str
    risk_after_plan: float
    risk_carrying_on: float


class Factor(Data):
    label: str
    weight: float
    value: str
    typical: str


class Student(Data):
    """What a page says of anyone enrolled."""

    id_student: str
    tutor: str = ""
    name: str = ""
    email: str = ""
    risk: float
    rank: int
    """1 is the cohort's highest risk."""
    active_days: list[int]
    """In each week, from the one before the start. The last week ends tonight."""
    work: list[tuple[str, str, str, str]]
    """Each piece's title, address, deadline and state."""
    observed: list[bool]
    contacts: list[Contact] = []


class Card(Student):
    """A student with an explanation. Its lists follow the cohort's `atoms`, `rules` and trend."""

    reason: str
    case: Case
    priority_note: str = ""
    """Why they have their place in the queue."""
    action: ActionText | None
    """None for someone who has opted out."""
    plan: PlanText
    trend: list[float | None]
    forecast: list[float]
    misses_next: float | None = None
    """The chance that they miss their next assignment."""
    strengths: list[float]
    lime: tuple[Factor, ...]
    shap: list[tuple[float, float, list[tuple[int, float]]]]
    """Each atom's base, output, and largest dimensions with their values."""


class CohortData(Data):
    course: Course
    summary: CohortSummary
    model_version: str = ""
    data_version: str = ""
    threshold: float
    """The risk from which a student is at risk."""
    time_zone: str = "UTC"
    atoms: list[WarningSign]
    rules: list[tuple[str, list[int], float]]
    """Each rule's name, its atoms' places in `atoms`, and its weight."""
    bias: float
    usual_active_days: list[float]
    """`Student.active_days`, averaged over on-track students."""
    population_shap: list[list[tuple[int, float]]] = []
    """For each atom, the dimensions that move it most, with their mean sizes."""
    cards: list[Card]
    """In priority order."""
    others: list[Student] = []
    """Everyone else who is enrolled and has not opted out."""
    received: dict[str, list[str]] = {}
    """The identifiers of the cohort's stored contact records, by student."""
