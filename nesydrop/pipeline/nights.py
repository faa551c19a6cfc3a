"""A night's first and last steps: its plan, and its index. Cohorts are published in between."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from typing import TypedDict

from nesydrop.cache import checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.cases import decide_night, retract
from nesydrop.pipeline.data import ingest_for
from nesydrop.pipeline.exports import (
    BOOKMARK,
    INDEX,
    LATEST,
    NIGHTS,
    cohort_prefix,
    current_edition,
    last_night,
    point_to,
    seal,
)
from nesydrop.pipeline.fixed_addresses import (
    NightFiles,
    honour_contacts,
    honour_inbox,
    publish_fixed_addresses,
    publish_records,
)
from nesydrop.pipeline.out_folder import fill_out_folder
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.stored_plan import (
    UNFINISHED,
    NightPlan,
    RunConfiguration,
    StoredPlan,
    bullets,
    by_cohort,
    save_caseload,
    suspect_data,
)
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.cohort_data import CohortSummary
from nesydrop.reports.exports import REPORT
from nesydrop.reports.pages import render
from nesydrop.services.store import MANIFEST, THREADS, Record, encode_record
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.validate import plausibility

log = logging.getLogger(__name__)

MOST_TASKS = 16
"""Each costs a second or two to start, and Airflow maps at most 1,024."""
CLOSING_DAYS = 7
"""A night with no cohort running closes the term this soon after the last list. Later, it may be a slip."""


class NothingToScore(NesyDropError):
    """No presentation is running."""


class Night(TypedDict):
    as_of: str
    published: list[str]
    failed: dict[str, str]
    held_back: dict[str, str]
    suspect: dict[str, str]
    """Published cohorts whose data is probably at fault."""
    students: int
    at_risk: int
    raised: int
    open: int
    """Cases with tutors."""
    check_ins: int
    starter: bool
    index_url: str | None


def plan_night(
    workspace: Workspace,
    as_of: When,
    data_version: str | None = None,
    *,
    is_backfill: bool = False,
) -> NightPlan:
    """Fix the night's data, model and settings, score each cohort, and decide whom staff are to contact."""
    from nesydrop.pipeline.candidates import score_cohorts

    day, store = workspace.as_of(as_of), workspace.store
    honour_inbox(workspace)
    ingest = ingest_for(store, day, data_version)
    dataset = workspace.versions.open(ingest["data_version"])
    if not (dataset.running(day) or is_backfill):
        _close_term(workspace, dataset, day)
    courses, held_back = _cohorts_to_score(dataset, day)
    version = serving_version(workspace, day, dataset)
    log.info("Scoring %s with model version %s and data version %s.", day, version.number, dataset.version)
    validation = {name: value for name, value in ingest.items() if name not in ("held_back", "report_url")}
    configuration = RunConfiguration(model=version, settings=workspace.settings, validation=validation)
    with workspace.scratch() as folder:
        students, failed = score_cohorts(workspace, version, dataset, courses, day, folder)
        if not (scored := [course for course in courses if course.name not in failed]):
            raise NesyDropError(f"No cohort could be scored as of {day}.\n{bullets(failed)}")
        caseload = by_cohort(decide_night(workspace, dataset, day, students, is_backfill).rows)
        for course in scored:
            save_caseload(folder, course, caseload(course))
        (folder / MANIFEST).write_bytes(encode_record(configuration.model_dump(mode="json")))
        stored = StoredPlan(store, day, content_hash(checksums(folder)))
        store.upload(folder, stored.prefix)
    return {
        "id": stored.id,
        "as_of": day.isoformat(),
        "data_version": dataset.version,
        "model_version": version.number,
        "cohorts": [course.name for course in scored],
        "held_back": held_back,
        "failed": failed,
        "is_backfill": is_backfill,
    }


def share_out(plan: NightPlan) -> list[list[str]]:
    """The cohorts that each publishing task takes."""
    return [plan["cohorts"][first::MOST_TASKS] for first in range(min(MOST_TASKS, len(plan["cohorts"])))]


def finish_night(workspace: Workspace, plan: NightPlan, out: Path | None = None) -> Night:
    """Publish the index and the fixed addresses. If no cohort made it, the last night stays the latest."""
    store, stored = workspace.store, StoredPlan.of(workspace.store, plan)
    with ThreadPoolExecutor(THREADS) as threads:
        outcomes = dict(zip(plan["cohorts"], threads.map(stored.outcome, plan["cohorts"]), strict=True))
    done = {cohort: outcome for cohort, outcome in outcomes.items() if "edition" in outcome}
    failed = {cohort: (outcomes[cohort] or UNFINISHED)["error"] for cohort in outcomes if cohort not in done}
    if not plan["is_backfill"]:
        unseen = [c for c in failed if not current_edition(store, cohort_prefix(c), stored.as_of)]
        retract(store, stored.as_of, unseen)
    honour_contacts(store)
    manifest: Record = {**plan, "cohorts": done, "failed": plan["failed"] | failed}
    index_url = None
    if done:
        files = NightFiles(store, manifest)
        index_url = workspace.link(_publish_index(workspace, files))
        if last_night(store) == stored.as_of:
            publish_fixed_addresses(workspace, files)
        if out:
            fill_out_folder(files, out)
    summaries = [CohortSummary.model_validate(outcome["summary"]) for outcome in done.values()]
    return {
        "as_of": plan["as_of"],
        "published": list(done),
        "failed": manifest["failed"],
        "held_back": plan["held_back"],
        "suspect": suspect_data(manifest),
        "students": sum(summary.enrolled for summary in summaries),
        "at_risk": sum(summary.at_risk for summary in summaries),
        "raised": sum(summary.raised for summary in summaries),
        "open": sum(summary.cases.open for summary in summaries),
        "check_ins": sum(summary.cases.check_ins for summary in summaries),
        "starter": any(summary.starter for summary in summaries),
        "index_url": index_url,
    }


def _publish_index(workspace: Workspace, files: NightFiles) -> str:
    store = workspace.store
    with workspace.scratch() as folder:
        reports = {cohort: f"{edition}/{REPORT}" for cohort, edition in files.editions.items()}
        files.write_index(folder / INDEX, reports, "../../../")
        store.upload(folder, f"{NIGHTS}/{(path := seal(folder, files.as_of, files.night))}")
    point_to(store, NIGHTS, path)

    def bookmark(_: bytes | None) -> bytes | None:
        latest = store.read_json(f"{NIGHTS}/{LATEST}")
        return render("bookmark.html", path=f"{latest['path']}/{INDEX}").encode() if latest else None

    store.update(f"{NIGHTS}/{BOOKMARK}", bookmark)
    return f"{NIGHTS}/{path}/{INDEX}"


def _close_term(workspace: Workspace, dataset: Dataset, as_of: date) -> None:
    """End the cases that are still open, and empty tutors' pages and tonight's interventions."""
    from nesydrop.pipeline.candidates import NOBODY

    if (last := last_night(workspace.store)) and last < as_of <= last + timedelta(CLOSING_DAYS):
        decide_night(workspace, dataset, as_of, NOBODY)
        empty = {"as_of": as_of.isoformat(), "cohorts": {}, "held_back": {}, "failed": {}}
        publish_fixed_addresses(workspace, NightFiles(workspace.store, empty))
        publish_records(workspace.store)


def _cohorts_to_score(dataset: Dataset, as_of: date) -> tuple[list[Course], dict[str, str]]:
    if not (running := dataset.running(as_of)):
        nearest = min(dataset.courses, key=lambda course: max(course.start - as_of, as_of - course.end))
        raise NothingToScore(
            f"No presentation is running on {as_of}. The nearest is {nearest.name}, from "
            f"{nearest.start} to {nearest.end}. Give an --as-of date within it, "
            "or ingest a drop with the current presentation."
        )
    held_back = plausibility.held_back(dataset, as_of)
    if len(held_back) == len(running):
        raise NesyDropError(
            f"Data version {dataset.version} does not reach {as_of} for any running cohort. "
            f"{running[0].name}: {held_back[running[0].name]}. "
            "Ingest a newer drop, or give an earlier --as-of date."
        )
    return [course for course in running if course.name not in held_back], held_back
