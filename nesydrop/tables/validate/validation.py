"""The outcome of validating a drop: its findings and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pandas as pd

from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import CohortEntry
from nesydrop.tables.validate.changes import Change
from nesydrop.tables.validate.findings import Finding, Level

FORMAT = 1
_MOST_LINES = 12


@dataclass(frozen=True)
class Validation:
    as_of: date | None
    findings: tuple[Finding, ...]
    """Gravest first."""
    dataset: Dataset | None = None
    """None if the drop is refused."""
    held_back: Mapping[str, str] = field(default_factory=dict)
    """Running cohorts that must not be scored, with the reason."""
    override: str | None = None
    """The operator's reason, if it lifted a block."""
    previous_version: str | None = None
    changes: tuple[Change, ...] = ()
    cohorts: tuple[CohortEntry, ...] = ()
    """Also of a refused drop, if it could be read."""
    rows: Mapping[str, int] = field(default_factory=dict)
    rows_set_aside: Mapping[str, int] = field(default_factory=dict)
    set_aside: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By table, the rows set aside or blanked, as they were sent."""
    suite_results: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By table, Great Expectations' result for each expectation."""
    roster: pd.DataFrame | None = None
    """Of an accepted drop that has one. It is no part of the data version."""

    @property
    def accepted(self) -> bool:
        return self.dataset is not None

    @property
    def overridden(self) -> tuple[Finding, ...]:
        return tuple(f for f in self.findings if f.level is Level.BLOCK) if self.accepted else ()

    @property
    def verdict(self) -> str:
        if not self.accepted:
            return "refused"
        if self.overridden:
            return "accepted by override"
        return "accepted" if all(f.level is Level.NOTE for f in self.findings) else "accepted with warnings"

    def message(self) -> str:
        """The verdict and every finding but notes, for a terminal or a log."""
        lines = [f"- {f.level}: {f}" for f in self.findings if f.level is not Level.NOTE]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"- and {len(lines) - _MOST_LINES} more, in the report"]
        night = f" as of {self.as_of}" if self.as_of else ""
        return "\n".join([f"The drop is {self.verdict}{night}.", *lines])

    def summary(self) -> dict[str, Any]:
        """For JSON. It holds no student's row."""
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "as_of": self.as_of and self.as_of.isoformat(),
            "data_version": self.dataset and self.dataset.version,
            "previous_version": self.previous_version,
            "held_back": dict(self.held_back),
            "override": self.override,
            "overridden": [finding.title for finding in self.overridden],
            "rows": dict(self.rows),
            "rows_set_aside": dict(self.rows_set_aside),
            "findings": [
                {name: value for name, value in vars(finding).items() if name != "examples"}
                for finding in self.findings
            ],
        }
