"""The night's index: each cohort's summary, and the cohorts that are missing."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from nesydrop.interventions.terms import RAISED
from nesydrop.reports.pages import render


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


def write_night_index(
    path: Path,
    as_of: date,
    cohorts: Sequence[tuple[CohortSummary, str]],
    missing: Mapping[str, str] | None = None,
) -> None:
    """Each summary comes with its report's path, relative to the index. `missing` says why one is absent."""
    links = [(summary, quote(report)) for summary, report in cohorts]
    page = render(
        "night.html",
        as_of=as_of,
        cohorts=sorted(links, key=lambda pair: pair[0].cohort),
        summaries=[summary for summary, _ in cohorts],
        missing=missing or {},
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
