"""From a drop to a validated, stored data version."""

import logging
from datetime import date
from pathlib import Path

from nesydrop.cache import checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.alerts import notify
from nesydrop.pipeline.audit import record_action
from nesydrop.pipeline.data import Ingest, ingests, record_ingest, store_roster
from nesydrop.pipeline.erasure import finish_erasure
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.validation import write_validation_report
from nesydrop.services.drops import local_drop
from nesydrop.services.dvc import VersionDamaged
from nesydrop.tables.read.drop import validate_drop
from nesydrop.tables.validate.validation import Validation

log = logging.getLogger(__name__)


class DropRefused(NesyDropError):
    def __init__(self, message: str, report_url: str = "") -> None:
        super().__init__(message)
        self.report_url = report_url


def validate(workspace: Workspace, drop: str | Path, as_of: When) -> str:
    """Check a drop and store only the report, whose address is returned."""
    with workspace.scratch() as scratch:
        return _validate(workspace, str(drop), workspace.as_of(as_of), None, scratch)[1]


def ingest(workspace: Workspace, drop: str | Path, as_of: When, override: str | None = None) -> Ingest:
    """Nothing that scoring reads changes until the whole version is in the DVC remote."""
    day = workspace.as_of(as_of)
    finish_erasure(workspace)
    with workspace.scratch() as scratch:
        validation, report_url = _validate(workspace, str(drop), day, override, scratch)
        assert validation.dataset
        if validation.override:
            record_action(workspace, "override", f"The drop as of {day}: {validation.override}")
        workspace.versions.push(validation.dataset)
    accepted: Ingest = {
        "as_of": day.isoformat(),
        "data_version": validation.dataset.version,
        "verdict": validation.verdict,
        "held_back": dict(validation.held_back),
        "override": validation.override,
        "overridden": [finding.title for finding in validation.overridden],
        "report_url": report_url,
    }
    if validation.roster is not None:
        accepted["roster"] = store_roster(workspace.store, day, validation.roster)
    record_ingest(workspace.store, accepted)
    log.info("Stored data version %s.", accepted["data_version"])
    return accepted


def _validate(
    workspace: Workspace, location: str, as_of: date, override: str | None, scratch: Path
) -> tuple[Validation, str]:
    # A backfill's drop is compared with the one before it, since it rightly holds less than later ones.
    earlier = [entry for entry in ingests(workspace.store) if entry["as_of"] <= as_of.isoformat()]
    try:
        previous = workspace.versions.open(earlier[-1]["data_version"]) if earlier else None
    except VersionDamaged as damage:
        notify(workspace, f"The drop for {as_of} could not be compared with the one before", str(damage))
        previous = None
    with local_drop(location, scratch, workspace.settings.tables) as drop:
        validation = validate_drop(
            drop,
            scratch / "tables",
            as_of=as_of,
            suites=workspace.suites,
            settings=workspace.settings.tables,
            time_zone=workspace.settings.operations.time_zone,
            previous=previous,
            override=override,
            erased=workspace.erased,
            cache=workspace.cache("clicks"),
            had_roster=bool(earlier) and "roster" in earlier[-1],
        )
    page = write_validation_report(validation, scratch / "report")
    # Two drops can have the same summary and different faulty rows.
    shown = (
        validation.findings,
        [entry.fingerprint for entry in validation.cohorts],
        checksums(page.parent / "set_aside"),
    )
    prefix = f"validation/{as_of}/{content_hash(validation.summary(), [repr(part) for part in shown])}"
    workspace.store.upload(page.parent, prefix)
    report_url = workspace.link(f"{prefix}/{page.name}")
    message = f"{validation.message()}\nReport: {report_url}"
    if not validation.accepted:
        raise DropRefused(message, report_url)
    log.info("%s", message)
    return validation, report_url
