"""One student's full explanation, on request."""

from datetime import date

import numpy as np

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.errors import NesyDropError
from nesydrop.explain.explanations import explain_student
from nesydrop.explain.results import Explanation
from nesydrop.interventions.actions import Actions
from nesydrop.interventions.routing import route
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.pipeline.cohort_data import cases_by_row, cohort_data
from nesydrop.pipeline.contacts import opted_out_now
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.exports import cohort_prefix, current_edition
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.stored_plan import StoredPlan
from nesydrop.pipeline.trend import earlier_risks, stored_risks
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_data import CohortData
from nesydrop.settings import ExplainSettings
from nesydrop.tables.dataset import Dataset


def explain(workspace: Workspace, cohort: str, student: str, as_of: date) -> CohortData:
    """The student's card, from the cohort's night as it was published or, if it was not, as it would be."""
    store, dataset = workspace.store, dataset_for(workspace, as_of)
    course, caseload = dataset.course(cohort), None
    if published := current_edition(store, cohort_prefix(cohort), as_of):
        stored = StoredPlan(store, as_of, published[1]["plan"])
        configuration, caseload = stored.configuration(), stored.caseload(course)
        version, settings = configuration.model, configuration.settings
        dataset = workspace.versions.open(published[1]["data_version"])
    else:
        version, settings = serving_version(workspace, as_of, dataset), workspace.settings
    day, model = scorable_day(dataset, cohort, as_of), workspace.registry.load(version)
    timeline, left_out = (
        build_timeline(dataset.cohort(cohort), model.cohort_settings),
        opted_out_now(store),
    )
    scores = score_snapshot(model, cut(timeline, day))
    cases = cases_by_row(
        scores, route(scores)[scores.at_risk].assign(raised=False) if caseload is None else caseload, left_out
    )
    actions = Actions(scores, cases, left_out, settings.caseload.peer_limit)
    explained, earlier = (
        [explanation_of(scores, student, settings.explain)],
        earlier_risks(scores, timeline, stored_risks(store, course, version.checksum)),
    )
    return cohort_data(scores, cases, actions.of, explained, earlier, left_out)


def scorable_day(dataset: Dataset, cohort: str, as_of: date) -> int:
    """The day of the course, if the cohort is running and its data reaches that far."""
    course = dataset.course(cohort)
    if not course.is_running(as_of):
        raise NesyDropError(f"{cohort} runs from {course.start} to {course.end}, so not on {as_of}.")
    if fault := dataset.feed_fault(cohort, course.day_of(as_of)):
        raise NesyDropError(f"{cohort} cannot be scored as of {as_of}: {fault}.")
    return course.day_of(as_of)


def explanation_of(scores: Scores, student: str, settings: ExplainSettings) -> Explanation:
    snapshot = scores.snapshot
    if not len(rows := np.flatnonzero(snapshot.students.id_student == student)):
        when = snapshot.course.date_of(snapshot.day)
        raise NesyDropError(f"No student {student} was enrolled in {snapshot.course.name} on {when}.")
    return explain_student(scores, int(rows[0]), settings)
