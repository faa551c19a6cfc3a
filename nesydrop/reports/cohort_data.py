"""A cohort's finished data: all that its pages and interventions.csv say of one night."""

from datetime import date

from pydantic import BaseModel, ConfigDict

from nesydrop.interventions.terms import RAISED
from nesydrop.tables.course import Course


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


class CohortSummary(Data):
    """A cohort's line in the index. It names no student, and its counts by term leave out opt-outs."""

    cohort: str
    as_of: date
    day: int
    length: int
    enrolled: int
    at_risk: int
    capacity: int
    statuses: dict[str, int]
    severities: dict[str, int]
    interventions: dict[str, int]
    trend: list[TrendPoint]
    """From the earliest day to tonight."""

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


class ActionText(Data):
    text: str
    lead: str
    heading: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    message: str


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


class Card(Data):
    """One student's card. Its lists follow the cohort's `atoms`, `rules`, `assessments` and trend."""

    id_student: str
    risk: float
    reason: str
    case: Case
    grounds: str
    """Why this intervention was chosen."""
    action: ActionText | None
    """None for someone who has opted out."""
    plan: PlanText
    active_days: list[int]
    """In each week, from the one before the start. The last week ends tonight."""
    trend: list[float | None]
    work: list[str]
    """The state of each piece, in a word or two. Empty for later work that is not in."""
    observed: list[bool]
    forecast: list[float]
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
    cool_down_days: int
    atoms: list[str]
    rules: list[tuple[str, list[int], float]]
    """Each rule's name, its atoms' places in `atoms`, and its weight."""
    bias: float
    assessments: list[tuple[str, str]]
    """Each one's name and deadline, in words."""
    usual_active_days: list[float]
    """`Card.active_days`, averaged over on-track students."""
    population_shap: list[list[tuple[int, float]]] = []
    """For each atom, the dimensions that move it most, with their mean sizes."""
    cards: list[Card]
    """In priority order."""
