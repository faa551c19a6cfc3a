"""The start and the end of a night. In between, each cohort is published by itself."""

import logging
from datetime import date, timedelta
from pathlib import Path
from typing import TypedDict

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.interventions.caseload import plan_caseload
from nesydrop.interventions.contacts import opted_out
from nesydrop.pipeline.caseload_records import stored_contacts, stored_history
from nesydrop.pipeline.data import ingest_for
from nesydrop.pipeline.exports import INDEX, NIGHTS, publish, write_index
from nesydrop.pipeline.night_plan import NightPlan, StoredPlan, Terms, failure_text
from nesydrop.pipeline.out_folder import fill_out_folder
from nesydrop.pipeline.serving import serving_version
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.cohort_summary import CohortSummary
from nesydrop.services.model_version import ModelVersion
from nesydrop.tables import plausibility
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.schema import COHORT

log = logging.getLogger(__name__)


class NothingToScore(NesyDropError):
    """No presentation is running."""


class Night(TypedDict):
    as_of: str
    published: list[str]
    failed: dict[str, str]
    held_back: dict[str, str]
    students: int
    at_risk: int
    raised: int
    index_url: str | None


def plan_night(
    workspace: Workspace, as_of: When, data_version: str | None = None, *, is_backfill: bool = False
) -> NightPlan:
    """Fix the night's data, model and settings, and decide across all cohorts whom staff are to contact."""
    day, store, settings = workspace.as_of(as_of), workspace.store, workspace.settings
    ingest = ingest_for(store, day, data_version)
    dataset = workspace.versions.open(ingest["data_version"])
    courses, held_back = _cohorts_to_score(dataset, day)
    version = serving_version(workspace, day, dataset)
    log.info("Scoring %s with model version %s and data version %s.", day, version.number, dataset.version)
    routes, failed = _first_pass(workspace, version, dataset, courses, day)

    horizon = day - timedelta(days=settings.caseload.memory_days)
    history = stored_history(store, (c for c in dataset.courses if c.start <= day and c.end >= horizon))
    contacts = stored_contacts(store)
    caseload = plan_caseload(list(routes.values()), day, history, contacts, settings.caseload)
    terms = Terms(
        model=version,
        settings=settings,
        validation={name: value for name, value in ingest.items() if name not in ("held_back", "report_url")},
        opted_out=sorted(opted_out(contacts)),
    )
    rows = caseload.groupby(COHORT).indices
    caseloads = {
        course: caseload.iloc[rows.get((course.module, course.presentation), [])] for course in routes
    }
    with workspace.scratch() as scratch:
        stored = StoredPlan.write(store, day, terms, caseloads, scratch)
    return {
        "id": stored.id,
        "as_of": day.isoformat(),
        "data_version": dataset.version,
        "model_version": version.number,
        "cohorts": [course.name for course in routes],
        "held_back": held_back,
        "failed": failed,
        "is_backfill": is_backfill,
    }


def finish_night(workspace: Workspace, plan: NightPlan, out: Path | None = None) -> Night:
    """Publish the index of the cohorts that made it. If none did, the last night stays the latest."""
    stored = StoredPlan.of(workspace.store, plan)
    outcomes = {cohort: stored.outcome(cohort) for cohort in plan["cohorts"]}
    done = {cohort: outcome for cohort, outcome in outcomes.items() if "edition" in outcome}
    failed = {c: outcomes[c].get("error", "its task did not finish") for c in outcomes if c not in done}
    manifest = {**plan, "cohorts": done, "failed": plan["failed"] | failed}
    index_url = None
    if done:
        with workspace.scratch() as folder:
            write_index(folder / INDEX, manifest, {c: f"../../../{done[c]['edition']}" for c in done})
            edition = publish(workspace.store, NIGHTS, stored.as_of, folder, manifest, INDEX)
        index_url = workspace.link(f"{edition}/{INDEX}")
        if out:
            fill_out_folder(workspace.store, manifest, out)
    summaries = [CohortSummary.model_validate(outcome["summary"]) for outcome in done.values()]
    return {
        "as_of": plan["as_of"],
        "published": list(done),
        "failed": plan["failed"] | failed,
        "held_back": plan["held_back"],
        "students": sum(summary.enrolled for summary in summaries),
        "at_risk": sum(summary.at_risk for summary in summaries),
        "raised": sum(summary.raised for summary in summaries),
        "index_url": index_url,
    }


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


def _first_pass(
    workspace: Workspace, version: ModelVersion, dataset: Dataset, courses: list[Course], as_of: date
) -> tuple[dict[Course, pd.DataFrame], dict[str, str]]:
    """Each cohort's routes, and why any cohort has none."""
    from nesydrop.interventions.routing import route
    from nesydrop.model.scoring import score_cohort

    model, routes, failed = workspace.registry.load(version), {}, {}
    for course in courses:
        try:
            routes[course] = route(score_cohort(model, dataset.cohort(course.name), course.day_of(as_of)))
        except Exception as error:
            log.exception("%s could not be scored.", course.name)
            failed[course.name] = failure_text(error)
    return routes, failed
