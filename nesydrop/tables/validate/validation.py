"""The validation of a drop, and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from nesydrop.settings.tables import TableSettings
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.dataset_writer import move_into_place, scratch_beside, write_dataset
from nesydrop.tables.feeds import CohortEntry
from nesydrop.tables.read.drop import DropReader
from nesydrop.tables.validate import plausibility
from nesydrop.tables.validate.changes import Change, change_findings, changes_between
from nesydrop.tables.validate.expectations import ExpectationRun
from nesydrop.tables.validate.findings import DropError, Finding, Level
from nesydrop.tables.validate.suites import read_suites

FORMAT = 1
_MOST_LINES = 12


@dataclass(frozen=True)
class Validation:
    as_of: date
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
        return "\n".join([f"The drop is {self.verdict} as of {self.as_of}.", *lines])

    def summary(self) -> dict[str, Any]:
        """For JSON. It holds no student's row."""
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "as_of": self.as_of.isoformat(),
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


def validate_drop(
    drop: Path,
    out: Path,
    *,
    as_of: date,
    suites: Path,
    settings: TableSettings,
    previous: Dataset | None = None,
    override: str | None = None,
) -> Validation:
    """Check a drop and, only if it is accepted, write its data version to `out`.

    A faulty drop is refused, not raised. `override` is an operator's reason for accepting a blocked drop.
    It cannot accept one that cannot be read, and it releases no cohort that is held back.
    """
    checks = read_suites(suites)
    run = ExpectationRun(checks)
    reader = DropReader(settings, checks, run.inspect)

    def outcome(findings: list[Finding]) -> Validation:
        findings = [*reader.findings, *run.findings(reader.ledgers), *findings]
        ledgers = {table: ledger for table, ledger in reader.ledgers.items() if table in run.results()}
        listed = {table: ledger.set_aside() for table, ledger in ledgers.items()}
        return Validation(
            as_of,
            tuple(sorted(findings, key=lambda finding: list(Level).index(finding.level))),
            previous_version=previous.version if previous else None,
            rows={table: ledger.rows for table, ledger in ledgers.items()},
            rows_set_aside={table: ledger.rows_set_aside for table, ledger in ledgers.items()},
            set_aside={table: rows for table, rows in listed.items() if rows is not None},
            suite_results=run.results(),
        )

    with scratch_beside(out) as scratch:
        try:
            clicks = reader.read(drop, scratch)
        except DropError as error:
            return outcome([error.finding])
        dataset = write_dataset(scratch / "dataset", reader.courses, reader.rows, clicks)
        held = plausibility.held_back(dataset, as_of)
        changes = changes_between(previous, dataset) if previous else ()
        validation = outcome(
            [
                *plausibility.mark_scale(reader.courses, reader.rows["studentAssessment"]),
                *plausibility.blank_columns(reader.courses, reader.rows, as_of),
                *plausibility.doubled_clicks(reader.courses, clicks),
                *plausibility.recent_strays(dataset, reader.courses, clicks, as_of),
                *change_findings(changes, as_of, settings.max_history_change, held),
                *plausibility.feed_findings(dataset, as_of, held),
            ]
        )
        cohorts = tuple(dataset.entry(course.name) for course in dataset.courses)
        validation = replace(validation, held_back=held, changes=changes, cohorts=cohorts)
        is_blocked = any(finding.level is Level.BLOCK for finding in validation.findings)
        if is_blocked and not override:
            return validation
        return replace(
            validation, dataset=move_into_place(dataset, out), override=override if is_blocked else None
        )
