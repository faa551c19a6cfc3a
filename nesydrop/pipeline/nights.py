"""A night's first and last steps: its plan, and its index. Cohorts are published in between."""

import logging
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd
from pydantic import BaseModel

from nesydrop.cache import checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.interventions.routing import route
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.pipeline.cases import decide_night, retract
from nesydrop.pipeline.data import ingest_for
from nesydrop.pipeline.exports import (
    INDEX,
    NIGHTS,
    cohort_prefix,
    current_edition,
    fill_out_folder,
    publish,
    write_index,
)
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.cohort_data import CohortSummary
from nesydrop.services.mlflow.registry import ModelVersion
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.schema import COHORT
from nesydrop.tables.validate import plausibility

log = logging.getLogger(__name__)

PLANS = "caseload/plans"


class NightPlan(TypedDict):
    """The reference that tasks pass to each other. It names no student."""

    id: str
    as_of: str
    data_version: str
    model_version: int
    cohorts: list[str]
    held_back: dict[str, str]
    failed: dict[str, str]
    is_backfill: bool
    """Staff never see a missed night's list, so those on it do not count as raised."""


class RunConfiguration(BaseModel):
    """The rest of the plan, which stays in the store."""

    model: ModelVersion
    settings: Settings
    validation: Record
    opted_out: list[str]


@dataclass(frozen=True)
class StoredPlan:
    """What a night decided: its run configuration, and each cohort's network outputs and caseload."""

    store: Store
    as_of: date
    id: str

    @classmethod
    def of(cls, store: Store, plan: NightPlan) -> "StoredPlan":
        return cls(store, date.fromisoformat(plan["as_of"]), plan["id"])

    @property
    def prefix(self) -> str:
        return f"{PLANS}/{self.as_of}/{self.id}"

    def configuration(self) -> RunConfiguration:
        if not (record := self.store.read_json(f"{self.prefix}/{MANIFEST}")):
            raise NesyDropError(f"The plan of the night of {self.as_of} has expired. Score that night again.")
        return RunConfiguration.model_validate(record)

    def caseload(self, course: Course) -> pd.DataFrame:
        return pd.read_parquet(BytesIO(self.store.read(f"{self.prefix}/{course.slug}.parquet") or b""))

    def outputs(self, course: Course) -> dict[str, np.ndarray]:
        content = self.store.read(f"{self.prefix}/{course.slug}.npz")
        return dict(np.load(BytesIO(content))) if content else {}

    def report(self, cohort: str, outcome: Record) -> None:
        """Say how a cohort's task ended: with an `edition`, or an `error`."""
        self.store.write_json(f"{self.prefix}/outcomes/{content_hash(cohort)}.json", outcome)

    def outcome(self, cohort: str) -> Record:
        return self.store.read_json(f"{self.prefix}/outcomes/{content_hash(cohort)}.json") or {}


def failure_text(error: Exception) -> str:
    """For the night's index, which more people see than the logs. A stray exception may quote a student."""
    return str(error) if isinstance(error, NesyDropError) else f"{type(error).__name__}; see the log"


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
    """Fix the night's data, model and settings, score each cohort, and decide whom staff are to contact."""
    day, store, settings = workspace.as_of(as_of), workspace.store, workspace.settings
    ingest = ingest_for(store, day, data_version)
    dataset = workspace.versions.open(ingest["data_version"])
    courses, held_back = _cohorts_to_score(dataset, day)
    version = serving_version(workspace, day, dataset)
    log.info("Scoring %s with model version %s and data version %s.", day, version.number, dataset.version)
    with workspace.scratch() as folder:
        routes, failed = _score(workspace.registry.load(version), dataset, courses, day, folder)
        students = pd.concat(routes.values()) if routes else pd.DataFrame()
        decisions = decide_night(workspace, dataset, day, students, is_backfill)
        configuration = RunConfiguration(
            model=version,
            settings=settings,
            validation={
                key: value for key, value in ingest.items() if key not in ("held_back", "report_url")
            },
            opted_out=sorted(decisions.opted_out),
        )
        caseload = decisions.rows[decisions.rows.at_risk]
        rows = caseload.groupby(COHORT).indices
        for course in routes:
            own = caseload.iloc[rows.get((course.module, course.presentation), [])]
            own.to_parquet(folder / f"{course.slug}.parquet", index=False)
        (folder / MANIFEST).write_bytes(encode_record(configuration.model_dump(mode="json")))
        stored = StoredPlan(store, day, content_hash(checksums(folder)))
        store.upload(folder, stored.prefix)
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
    if failed and not plan["is_backfill"]:
        dataset = workspace.versions.open(plan["data_version"])
        prefixes = {cohort: cohort_prefix(dataset.course(cohort)) for cohort in failed}
        unseen = [c for c in failed if not current_edition(workspace.store, prefixes[c], stored.as_of)]
        retract(workspace.store, stored.as_of, unseen)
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


def caseload_input(scores: Scores) -> pd.DataFrame:
    """What the caseload needs to know of each enrolled student."""
    course = scores.snapshot.course
    return (
        route(scores)
        .reindex(range(len(scores.risk)))
        .assign(
            code_module=course.module,
            code_presentation=course.presentation,
            id_student=scores.snapshot.students.id_student,
            risk=scores.risk,
            at_risk=scores.at_risk,
            priority_score=scores.risk,
            silent=False,
            withdrawn=False,
            tutor="",
        )
    )


def _score(
    model: NeSyDrop, dataset: Dataset, courses: list[Course], as_of: date, out: Path
) -> tuple[dict[Course, pd.DataFrame], dict[str, str]]:
    """Each cohort's routes, and why any cohort has none. The network's outputs are saved in `out`."""
    routes, failed = {}, {}
    for course in courses:
        try:
            scores = score_cohort(model, dataset.cohort(course.name), course.day_of(as_of))
            np.savez(out / f"{course.slug}.npz", allow_pickle=False, **scores.outputs)
            routes[course] = caseload_input(scores)
        except Exception as error:
            log.exception("%s could not be scored.", course.name)
            failed[course.name] = failure_text(error)
    return routes, failed
