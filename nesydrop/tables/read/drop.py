"""The one way from a drop to a data version."""

import logging
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path

from nesydrop.errors import NesyDropError
from nesydrop.settings import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.dataset_writer import move_into_place, scratch_beside, write_dataset
from nesydrop.tables.read.carryover import Carryover
from nesydrop.tables.read.reader import DropReader
from nesydrop.tables.schema import ROSTER_COLUMNS
from nesydrop.tables.validate import coursework, plausibility
from nesydrop.tables.validate.changes import change_findings, changes_between
from nesydrop.tables.validate.findings import Finding, Level
from nesydrop.tables.validate.suites import read_suites
from nesydrop.tables.validate.validation import Validation

log = logging.getLogger(__name__)


def read_drop(
    drop: Path,
    out: Path,
    settings: TableSettings | None = None,
    suites: Path | None = None,
    as_of: date | None = None,
    time_zone: str = "UTC",
    erased: Container[str] = (),
) -> Dataset:
    """The data version that `validate_drop` writes to `out`. A drop that it refuses is an error."""
    settings, suites = settings or TableSettings(), suites or shipped_suites()
    validation = validate_drop(
        drop, out, as_of=as_of, suites=suites, settings=settings, time_zone=time_zone, erased=erased
    )
    if validation.dataset is None:
        raise NesyDropError(validation.message())
    log.log(logging.DEBUG if validation.verdict == "accepted" else logging.WARNING, validation.message())
    return validation.dataset


def validate_drop(
    drop: Path,
    out: Path,
    *,
    as_of: date | None,
    suites: Path,
    settings: TableSettings,
    time_zone: str = "UTC",
    previous: Dataset | None = None,
    override: str | None = None,
    cache: Path | None = None,
    erased: Container[str] = (),
    had_roster: bool = False,
) -> Validation:
    """Check a drop and, only if it is accepted, write its data version to `out`.

    A faulty drop is refused, not raised. Without `as_of` it is read as history, and no night's feeds are
    judged. `override` is an operator's reason for accepting a blocked drop. It cannot accept one that cannot
    be read, and it releases no cohort that is held back. With a `cache`, click files that have not changed
    since `previous` are not read again. The rows of `erased` students are passed over.
    """
    checks = read_suites(suites)
    cache = cache if checks["studentVle"].adds_up else None
    context = version("nesydrop"), settings, time_zone, checks["studentVle"].checks

    def attempt(carryover: Carryover) -> Validation:
        reader = DropReader(settings, checks, time_zone, as_of, carryover, erased)
        with scratch_beside(out) as scratch:
            reader.read(drop, scratch)
            if reader.errors:
                return _outcome(reader, [error.finding for error in reader.errors], as_of, previous)
            clicks = partial(carryover.clicks, spill=reader.clicks)
            dataset = write_dataset(scratch / "dataset", reader.courses, reader.rows, clicks, previous)
            held = plausibility.held_back(dataset, as_of) if as_of else {}
            findings = [*_table_findings(reader)]
            if as_of:
                findings += _night_findings(reader, dataset, as_of, held)
            if as_of and had_roster and reader.rows["roster"].empty and dataset.running(as_of):
                title = "the previous drop had a roster, and this one has none"
                remedy = "Tonight's lists have no names, and no tutor gets their own. Export it each night."
                findings.append(Finding(Level.WARN, title, remedy, "roster"))
            if as_of and previous:
                findings += change_findings(previous, dataset, as_of, settings.max_history_change, held)
            validation = replace(
                _outcome(reader, findings, as_of, previous),
                held_back=held,
                changes=changes_between(previous, dataset) if previous else (),
                cohorts=tuple(dataset.entry(course.name) for course in dataset.courses),
            )
            is_blocked = any(finding.level is Level.BLOCK for finding in validation.findings)
            if is_blocked and (carryover.has_record or not override):
                return validation
            if not is_blocked:
                carryover.save(dataset.version, reader.ledgers["studentVle"].faulty_files)
            return replace(
                validation,
                dataset=move_into_place(dataset, out),
                override=override if is_blocked else None,
                roster=roster.astype("str") if len(roster := reader.rows["roster"][ROSTER_COLUMNS]) else None,
            )

    validation = attempt(carryover := Carryover(cache, previous, context))
    # A drop is refused, or overridden, only on the evidence of all its files.
    return (
        attempt(Carryover(cache, None, context))
        if carryover.has_record and not validation.accepted
        else validation
    )


def _table_findings(reader: DropReader) -> Iterator[Finding]:
    courses, rows = reader.courses, reader.rows
    yield from reader.outsider_findings()
    yield from coursework.mark_scale(courses, rows["assessments"], rows["studentAssessment"])
    yield from coursework.undated_withdrawals(courses, rows)
    yield from plausibility.doubled_clicks(courses, reader.clicks)


def _night_findings(
    reader: DropReader, dataset: Dataset, as_of: date, held: dict[str, str]
) -> Iterator[Finding]:
    yield from coursework.unmarked_cohorts(reader.courses, reader.rows, as_of)
    yield from coursework.unowed_work(reader.courses, reader.rows, as_of)
    yield from plausibility.recent_strays(dataset, reader.courses, reader.clicks, as_of)
    yield from plausibility.feed_findings(dataset, as_of, held)


def _outcome(
    reader: DropReader, findings: list[Finding], as_of: date | None, previous: Dataset | None
) -> Validation:
    ledgers = {table: ledger for table, ledger in reader.ledgers.items() if ledger.results}
    findings = [*reader.findings, *(f for ledger in ledgers.values() for f in ledger.findings()), *findings]
    listed = {table: ledger.set_aside() for table, ledger in ledgers.items()}
    return Validation(
        as_of,
        tuple(sorted(findings, key=lambda finding: list(Level).index(finding.level))),
        previous_version=previous.version if previous else None,
        rows={table: ledger.rows for table, ledger in ledgers.items()},
        rows_set_aside={table: ledger.rows_set_aside for table, ledger in ledgers.items()},
        set_aside={table: rows for table, rows in listed.items() if rows is not None},
        suite_results={table: list(ledger.results.values()) for table, ledger in ledgers.items()},
    )
