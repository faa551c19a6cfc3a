"""Deleting what is older than `operations.keep_days`."""

import logging
from datetime import UTC, datetime, timedelta
from typing import TypedDict

from nesydrop.pipeline.cases import expire_cases
from nesydrop.pipeline.data import INGESTS, ROSTERS, ingests
from nesydrop.pipeline.exports import (
    ALL_SCORES,
    BOOKMARK,
    EXPORTS,
    INDEX,
    LATEST,
    NIGHTS,
    TONIGHT,
    TRENDS,
    last_night,
)
from nesydrop.pipeline.fixed_addresses import publish_records
from nesydrop.pipeline.opt_outs import NAMED_BY_COHORTS, NAMED_BY_TUTORS
from nesydrop.pipeline.stored_plan import PLANS
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.exports import INTERVENTIONS
from nesydrop.reports.tutors.report import TUTORS
from nesydrop.services.store import MANIFEST, Store

log = logging.getLogger(__name__)

DATED = (PLANS, ROSTERS, "validation", "monitor", "impact", "alerts")


class Expired(TypedDict):
    exports: int
    data_versions: int


def expire(workspace: Workspace, as_of: When) -> Expired:
    """Delete what has too old an as-of date, counted back from `as_of`. Contacts and opt-outs stay."""
    store, keep_days = workspace.store, workspace.settings.operations.keep_days
    if keep_days is None:
        return {"exports": 0, "data_versions": 0}
    day = workspace.as_of(as_of)
    first_kept = (day - timedelta(days=keep_days)).isoformat()
    # Asked first, so that nothing is deleted while MLflow is down.
    needed = {version.data_version for version in workspace.registry.versions()}

    if (last := last_night(store)) and last.isoformat() < first_kept:
        store.delete(TUTORS)
        store.remove([INDEX, f"{TONIGHT}/{INTERVENTIONS}", NAMED_BY_TUTORS])
    exports = sum(_expire_cohort(store, slug, first_kept) for slug in store.folders(EXPORTS))
    for prefix in (NIGHTS, *DATED):
        _expire_dates(store, prefix, first_kept)
    forgotten = min(first_kept, (day - timedelta(days=workspace.settings.caseload.memory_days)).isoformat())
    expire_cases(store, forgotten)
    publish_records(store)

    versions = _expire_data(workspace, first_kept, needed)
    if exports or versions:
        log.info("Deleted %s exports and %s data versions from before %s.", exports, versions, first_kept)
    return {"exports": exports, "data_versions": versions}


def _expire_cohort(store: Store, slug: str, first_kept: str) -> int:
    """Its scores go first, so that an interrupted run leaves none that the next would overlook."""
    _expire_dates(store, f"{ALL_SCORES}/{slug}", first_kept)
    if not store.folders(f"{ALL_SCORES}/{slug}"):
        store.remove([f"{TRENDS}/{slug}.npz", f"{NAMED_BY_COHORTS}/{slug}.json"])
    return _expire_dates(store, f"{EXPORTS}/{slug}", first_kept)


def _expire_dates(store: Store, prefix: str, first_kept: str) -> int:
    if (latest := store.read_json(f"{prefix}/{LATEST}")) and latest["as_of"] < first_kept:
        store.remove([f"{prefix}/{BOOKMARK}", f"{prefix}/{LATEST}"])
    old = [name for name in store.folders(prefix) if name[:4].isdigit() and name < first_kept]
    for name in old:
        store.delete(f"{prefix}/{name}")
    return len(old)


def _expire_data(workspace: Workspace, first_kept: str, needed: set[str]) -> int:
    store = workspace.store
    accepted = ingests(store)
    kept = [ingest for ingest in accepted if ingest["as_of"] >= first_kept] or accepted[-1:]
    needed = needed | {ingest["data_version"] for ingest in kept}
    # A kept export may have been scored from an older drop, or from one that was then replaced.
    plans = (store.read_json(entry.key) for entry in store.list(PLANS) if entry.key.endswith(MANIFEST))
    needed |= {plan["validation"]["data_version"] for plan in plans if plan}
    # A version that no ingest names yet may be one that another worker is storing at this moment.
    settled = datetime.now(UTC) - timedelta(hours=1)
    old = {version for version, stored in workspace.versions.stored().items() if stored < settled}
    doomed = (old | {ingest["data_version"] for ingest in accepted}) - needed
    if gone := [ingest for ingest in accepted if ingest not in kept]:
        store.update_json(
            INGESTS, lambda now: now and {"ingests": [i for i in now["ingests"] if i not in gone]}
        )
    workspace.versions.delete(doomed)
    return len(doomed)
