"""The verdict on a drop."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from nesydrop.settings.tables import TableSettings
from nesydrop.tables import plausibility
from nesydrop.tables.changes import change_findings, changes_between
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.dataset_writer import move_into_place, scratch_beside, write_dataset
from nesydrop.tables.drop_reader import DropReader
from nesydrop.tables.expectation_run import ExpectationRun
from nesydrop.tables.finding import DropError, Finding, Level
from nesydrop.tables.suites import read_suites
from nesydrop.tables.verdict import Validation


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
