"""One cohort's share of a night: scored, explained and published."""

from contextlib import suppress
from importlib.metadata import version
from typing import TypedDict

from nesydrop.explain.explanations import explain_cohort
from nesydrop.model.scoring import score_cohort
from nesydrop.pipeline.cases import record_raised
from nesydrop.pipeline.exports import cohort_prefix, publish
from nesydrop.pipeline.nights import NightPlan, StoredPlan, failure_text
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_files import write_cohort_files
from nesydrop.reports.exports import INTERVENTIONS, REPORT, SCHEMA_VERSION, SCORES
from nesydrop.reports.tutors.cohort_night import CohortNight
from nesydrop.services.outage import ServiceDown


class Published(TypedDict):
    cohort: str
    students: int
    at_risk: int
    raised: int
    report_url: str


def publish_cohort(workspace: Workspace, plan: NightPlan, cohort: str) -> Published:
    """Uses the plan's model, data and settings, whatever has changed since the night was planned."""
    stored = StoredPlan.of(workspace.store, plan)
    try:
        return _publish(workspace, stored, plan, cohort)
    except Exception as error:
        with suppress(ServiceDown):
            stored.report(cohort, {"error": failure_text(error)})
        raise


def _publish(workspace: Workspace, stored: StoredPlan, plan: NightPlan, cohort: str) -> Published:
    data_version = plan["data_version"]
    terms, tables = stored.terms(), workspace.versions.open(data_version).cohort(cohort)
    course, caseload = tables.course, stored.caseload(tables.course)
    scores = score_cohort(workspace.registry.load(terms.model), tables, course.day_of(stored.as_of))
    night = CohortNight(
        scores=scores,
        explanations=explain_cohort(scores, terms.settings.explain),
        caseload=caseload,
        opted_out=frozenset(terms.opted_out),
        settings=terms.settings.caseload,
        model_version=str(terms.model.number),
        data_version=data_version,
        tables=tables,
    )
    with workspace.scratch() as folder:
        summary = write_cohort_files(night, folder)
        manifest = {
            "schema_version": SCHEMA_VERSION,
            "nesydrop_version": version("nesydrop"),
            "cohort": cohort,
            "as_of": stored.as_of.isoformat(),
            "data_version": data_version,
            "model_version": terms.model.number,
            "model_checksum": terms.model.checksum,
            "plan": stored.id,
            "validation": terms.validation,
            "settings": terms.settings.model_dump(mode="json"),
            "rows": {SCORES: summary.enrolled, INTERVENTIONS: summary.listed},
            "summary": summary.model_dump(mode="json"),
        }
        edition = publish(workspace.store, cohort_prefix(course), stored.as_of, folder, manifest, REPORT)
    if not plan["is_backfill"]:
        # After publishing: a crash in between raises a student twice, which is better than never.
        record_raised(workspace.store, course, stored.as_of, caseload)
    stored.report(cohort, {"edition": edition, "summary": manifest["summary"]})
    return {
        "cohort": cohort,
        "students": summary.enrolled,
        "at_risk": summary.at_risk,
        "raised": summary.raised,
        "report_url": workspace.link(f"{edition}/{REPORT}"),
    }
