"""One student's full explanation, on request."""

from datetime import date

import numpy as np

from nesydrop.errors import NesyDropError
from nesydrop.explain.explanations import explain_student
from nesydrop.explain.results import Explanation
from nesydrop.interventions.contacts import opted_out
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.pipeline.cases import stored_contacts
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.exports import cohort_prefix, current_edition
from nesydrop.pipeline.nights import StoredPlan
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.tutors.cohort_night import CohortNight
from nesydrop.settings.explain import ExplainSettings
from nesydrop.tables.dataset import Dataset


def explain(workspace: Workspace, cohort: str, student: str, as_of: date) -> tuple[CohortNight, Explanation]:
    """From the cohort's night as it was published or, if it was not, as it would be."""
    store, dataset = workspace.store, dataset_for(workspace, as_of)
    course = dataset.course(cohort)
    if published := current_edition(store, cohort_prefix(course), as_of):
        stored = StoredPlan(store, as_of, published[1]["plan"])
        terms, caseload = stored.terms(), stored.caseload(course)
        dataset, version, settings = (
            workspace.versions.open(published[1]["data_version"]),
            terms.model,
            terms.settings,
        )
    else:
        version, settings, caseload = serving_version(workspace, as_of, dataset), workspace.settings, None
    day, tables = scorable_day(dataset, cohort, as_of), dataset.cohort(cohort)
    night = CohortNight(
        scores=score_cohort(workspace.registry.load(version), tables, day),
        caseload=caseload,
        opted_out=opted_out(stored_contacts(store)),
        settings=settings.caseload,
        model_version=str(version.number),
        data_version=dataset.version,
        tables=tables,
    )
    return night, explanation_of(night.scores, student, settings.explain)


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
