"""Publishing cohorts: what the plan decided is explained, and written as each cohort's edition."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypedDict

from nesydrop.cache import checksums
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.interventions.contacts import opted_out
from nesydrop.interventions.priority import priority_score
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.pipeline.cohort_data import listed_students
from nesydrop.pipeline.contacts import stored_contacts
from nesydrop.pipeline.data import roster_for
from nesydrop.pipeline.exports import cohort_prefix, copy_latest_report, point_to, scores_prefix, seal
from nesydrop.pipeline.opt_outs import note_published
from nesydrop.pipeline.stored_plan import UNFINISHED, NightPlan, StoredPlan, by_cohort, failure_text
from nesydrop.pipeline.trend import earlier_risks, risks_by_student, store_risks, stored_risks
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_data import CohortData
from nesydrop.reports.cohort_files import write_interventions, write_scores
from nesydrop.reports.exports import INTERVENTIONS, REPORT, SCHEMA_VERSION, SCORES
from nesydrop.reports.tutors.report import cohort_pages
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Record

log = logging.getLogger(__name__)


class Published(TypedDict):
    cohort: str
    students: int
    at_risk: int
    raised: int
    report_url: str


def publish_cohort(workspace: Workspace, plan: NightPlan, cohort: str) -> Published:
    """Publish a cohort with the plan's model, data and settings, whatever has changed since."""
    return Publisher(workspace, plan).publish(cohort)


def publish_cohorts(
    workspace: Workspace,
    plan: NightPlan,
    cohorts: Sequence[str],
    *,
    resume: bool = False,
) -> tuple[list[Published], list[Exception]]:
    """Publish each in turn, so that one that fails holds back no other. Only an outage is raised.

    To `resume` is to skip those published already, and to try last any that failed or killed its task.
    """
    publisher, published, errors = Publisher(workspace, plan), [], []
    if resume:
        outcomes = {cohort: publisher.stored.outcome(cohort) for cohort in cohorts}
        left = (cohort for cohort in cohorts if "edition" not in outcomes[cohort])
        cohorts = sorted(left, key=lambda cohort: (outcomes[cohort] == UNFINISHED, bool(outcomes[cohort])))
    for cohort in cohorts:
        try:
            published.append(publisher.publish(cohort))
        except ServiceDown:
            raise
        except Exception as error:
            log.exception("%s could not be published.", cohort)
            errors.append(error)
    return published, errors


class Publisher:
    """What a night's cohorts share is loaded once. Opt-outs are today's, not those known to the plan."""

    def __init__(self, workspace: Workspace, plan: NightPlan) -> None:
        self.workspace, self.store, self.plan = workspace, workspace.store, plan
        self.stored = StoredPlan.of(self.store, plan)
        self.configuration = configuration = self.stored.configuration()
        self.model = workspace.registry.load(configuration.model)
        self.dataset = workspace.versions.open(plan["data_version"])
        contacts = stored_contacts(self.store)
        self.opted_out, self.contacts = opted_out(contacts), by_cohort(contacts)
        self.roster = by_cohort(roster_for(self.store, self.stored.as_of))
        self.manifest = {
            "schema_version": SCHEMA_VERSION,
            "nesydrop_version": version("nesydrop"),
            "as_of": plan["as_of"],
            "data_version": plan["data_version"],
            "model_version": configuration.model.number,
            "model_checksum": configuration.model.checksum,
            "plan": plan["id"],
            "validation": configuration.validation,
            "settings": configuration.settings.model_dump(mode="json"),
        }

    def publish(self, cohort: str) -> Published:
        self.stored.begin(cohort)
        try:
            scores, data = self._explain(cohort)
            edition, summary = self._write(scores, data)
        except Exception as error:
            with suppress(ServiceDown):
                self.stored.report(cohort, {"error": failure_text(error)})
            raise
        widespread = [atom.label for atom in data.atoms if atom.is_widespread]
        self.stored.report(cohort, {"edition": edition, "summary": summary, "widespread": widespread})
        return {
            "cohort": cohort,
            "students": data.summary.enrolled,
            "at_risk": data.summary.at_risk,
            "raised": data.summary.raised,
            "report_url": self.workspace.link(f"{edition}/{REPORT}"),
        }

    def _explain(self, cohort: str) -> tuple[Scores, CohortData]:
        timeline = build_timeline(self.dataset.cohort(cohort), self.model.cohort_settings)
        course, checksum = timeline.course, self.configuration.model.checksum
        snapshot = cut(timeline, course.day_of(self.stored.as_of))
        scores = score_snapshot(self.model, snapshot, self.stored.outputs(course))
        known = stored_risks(self.store, course, checksum)
        earlier = earlier_risks(scores, timeline, known)
        if snapshot.day >= max(known, default=0):
            store_risks(
                self.store, course, checksum, known | earlier | {snapshot.day: risks_by_student(scores)}
            )
        return scores, listed_students(
            scores,
            self.stored.caseload(course),
            earlier,
            self.opted_out,
            self.configuration.settings,
            str(self.plan["model_version"]),
            self.plan["data_version"],
            roster=roster if len(roster := self.roster(course)) else None,
            contacts=contacts if len(contacts := self.contacts(course)) else None,
        )

    def _write(self, scores: Scores, data: CohortData) -> tuple[str, Record]:
        """The edition, and the summary without tutors' names."""
        course, prefix = data.course, cohort_prefix(data.course.name)
        students = scores.snapshot.students.id_student.tolist()
        report, sections = cohort_pages(data)
        summary = data.summary.model_dump(mode="json", exclude={"tutors"})
        with self.workspace.scratch() as scratch:
            for folder in (for_tutors := scratch / "tutors"), (for_data_team := scratch / "scores"):
                folder.mkdir()
            write_scores(data, score_rows(scores, self.opted_out), self.model.preset, for_data_team)
            write_interventions(data, for_tutors)
            (for_tutors / REPORT).write_text(report, encoding="utf-8")
            manifest = self.manifest | {
                "cohort": course.name,
                "rows": {SCORES: data.summary.enrolled, INTERVENTIONS: data.summary.listed},
                "summary": summary,
                "scores_checksums": checksums(for_data_team),
            }
            path = seal(for_tutors, self.stored.as_of, manifest)
            self.store.upload(for_data_team, scores_prefix(edition := f"{prefix}/{path}"))
            self.store.upload(for_tutors, edition)
        note_published(self.store, course.slug, path, (s for s in students if s not in self.opted_out))
        if sections:
            self.stored.save_sections(course.name, _with_their_students(sections, data))
        point_to(self.store, prefix, path)
        copy_latest_report(self.store, prefix)
        return edition, summary


def score_rows(scores: Scores, opted_out: frozenset[str]) -> dict[str, Any]:
    """The columns of scores.csv, but for the two versions."""
    return dict(scores.frame().items()) | {
        "opted_out": [student in opted_out for student in scores.snapshot.students.id_student.tolist()],
        "priority_score": priority_score(scores),
        "still_there": scores.still_there,
        "misses_next": scores.misses_next,
    }


def _with_their_students(sections: Record, data: CohortData) -> Record:
    parts: Record = {
        tutor: {"section": section, "counts": data.summary.tutors[tutor].model_dump(), "students": []}
        for tutor, section in sections.items()
    }
    for student in (*data.cards, *data.others):
        if student.tutor:
            parts[student.tutor]["students"].append(student.id_student)
    return parts
