"""One cohort's share of a night: what the plan decided is explained and published."""

from contextlib import suppress
from importlib.metadata import version
from typing import TypedDict

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.model.scoring import score_snapshot
from nesydrop.pipeline.cohort_data import earlier_risks, listed_students
from nesydrop.pipeline.exports import cohort_prefix, publish
from nesydrop.pipeline.nights import NightPlan, StoredPlan, failure_text
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_files import write_cohort_files
from nesydrop.reports.exports import INTERVENTIONS, REPORT, SCHEMA_VERSION, SCORES
from nesydrop.services.outage import ServiceDown


class Published(TypedDict):
    cohort: str
    students: int
    at_risk: int
    raised: int
    report_url: str


def publish_cohort(workspace: Workspace, plan: NightPlan, cohort: str) -> Published:
    """Publish a cohort with the plan's model, data and settings, whatever has changed since."""
    stored = StoredPlan.of(workspace.store, plan)
    try:
        return _publish(workspace, stored, plan, cohort)
    except Exception as error:
        with suppress(ServiceDown):
            stored.report(cohort, {"error": failure_text(error)})
        raise


def _publish(workspace: Workspace, stored: StoredPlan, plan: NightPlan, cohort: str) -> Published:
    configuration, data_version = stored.configuration(), plan["data_version"]
    settings, opted_out = configuration.settings, frozenset(configuration.opted_out)
    model, tables = (
        workspace.registry.load(configuration.model),
        workspace.versions.open(data_version).cohort(cohort),
    )
    course, timeline = tables.course, build_timeline(tables, model.cohort_settings)
    scores = score_snapshot(model, cut(timeline, course.day_of(stored.as_of)), stored.outputs(course))
    caseload, earlier = stored.caseload(course), earlier_risks(scores, timeline)
    data = listed_students(
        scores, caseload, earlier, opted_out, settings, str(configuration.model.number), data_version
    )
    summary = data.summary
    with workspace.scratch() as folder:
        write_cohort_files(data, scores.frame(), opted_out, model.preset, folder)
        manifest = {
            "schema_version": SCHEMA_VERSION,
            "nesydrop_version": version("nesydrop"),
            "cohort": cohort,
            "as_of": stored.as_of.isoformat(),
            "data_version": data_version,
            "model_version": configuration.model.number,
            "model_checksum": configuration.model.checksum,
            "plan": stored.id,
            "validation": configuration.validation,
            "settings": settings.model_dump(mode="json"),
            "rows": {SCORES: summary.enrolled, INTERVENTIONS: summary.listed},
            "summary": summary.model_dump(mode="json"),
        }
        edition = publish(workspace.store, cohort_prefix(course), stored.as_of, folder, manifest, REPORT)
    stored.report(cohort, {"edition": edition, "summary": manifest["summary"]})
    return {
        "cohort": cohort,
        "students": summary.enrolled,
        "at_risk": summary.at_risk,
        "raised": summary.raised,
        "report_url": workspace.link(f"{edition}/{REPORT}"),
    }
