"""A cohort's night in a few counts, for its manifest and the night's index."""

from datetime import date

from pydantic import BaseModel, ConfigDict

from nesydrop.interventions.terms import RAISED


class TrendPoint(BaseModel):
    day: int
    enrolled: int
    at_risk: int

    @property
    def share(self) -> float:
        return self.at_risk / max(self.enrolled, 1)


class CohortSummary(BaseModel):
    """It names no student. The counts by term are of those listed, so they leave out opt-outs."""

    model_config = ConfigDict(frozen=True)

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
