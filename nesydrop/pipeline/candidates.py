"""Scoring a night's cohorts, to give the one table of students from which the caseload is decided."""

import logging
from collections.abc import Collection
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from nesydrop.interventions.priority import priority_score, silent
from nesydrop.interventions.routing import route
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.parallel import in_processes
from nesydrop.pipeline.data import roster_for
from nesydrop.pipeline.stored_plan import failure_text, save_outputs
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.mlflow.registry import ModelVersion
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import through
from nesydrop.tables.schema import COHORT

log = logging.getLogger(__name__)

ENROLMENT = [*COHORT, "id_student"]
NOBODY = pd.DataFrame(
    {name: pd.Series(dtype="str") for name in (*ENROLMENT, "intervention", "severity", "tutor")}
    | {name: pd.Series(dtype=float) for name in ("risk", "priority_score")}
    | {name: pd.Series(dtype=bool) for name in ("at_risk", "silent", "withdrawn")}
)
WEEK = 7


def score_cohorts(
    workspace: Workspace,
    version: ModelVersion,
    dataset: Dataset,
    courses: list[Course],
    as_of: date,
    plan: Path,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for everyone enrolled, and why any cohort has none. The network's outputs are saved in `plan`."""
    model = workspace.registry.load(version)
    is_current = as_of >= workspace.as_of() or not holds_later_days(dataset, as_of)

    def score(course: Course) -> pd.DataFrame | str:
        try:
            tables = dataset.cohort(course.name)
            scores, results = score_cohort(model, tables, course.day_of(as_of)), tables.student_info
            save_outputs(plan, course, scores.outputs)
            return candidates(scores, results.id_student[is_current & (results.final_result == "Withdrawn")])
        except Exception as error:
            log.exception("%s could not be scored.", course.name)
            return failure_text(error)

    outcomes = list(zip(courses, in_processes(score, courses, "Scoring"), strict=True))
    cohorts = [rows for _, rows in outcomes if not isinstance(rows, str)]
    failed = {course.name: reason for course, reason in outcomes if isinstance(reason, str)}
    if not cohorts:
        return NOBODY, failed
    tutors = roster_for(workspace.store, as_of)[[*ENROLMENT, "tutor"]]
    return pd.concat(cohorts).merge(tutors, "left", ENROLMENT, validate="1:1"), failed


def candidates(scores: Scores, withdrawn: Collection[str] = ()) -> pd.DataFrame:
    """What the caseload needs to know of each of a cohort's students, but for their tutor."""
    has_withdrawn = scores.snapshot.students.id_student.isin(withdrawn)
    return route(scores).assign(
        priority_score=priority_score(scores), silent=silent(scores), withdrawn=has_withdrawn
    )


def holds_later_days(dataset: Dataset, as_of: date) -> bool:
    """Whether the night replays the past, so that the drop's final results were not known on it.

    A night's own export may hold the small hours of the next day, and a few misdated rows. So a replay is
    one with half a usual day's activity, or more, after the as-of date.
    """
    later = last_week = 0
    for course in dataset.courses:
        entry = dataset.entry(course.name)
        for daily in entry.daily_students, entry.daily_submissions:
            so_far = sum(through(daily, course.day_of(as_of)))
            later += sum(daily) - so_far
            last_week += so_far - sum(through(daily, course.day_of(as_of - timedelta(WEEK))))
    return later > last_week / WEEK / 2
