"""What has one address whatever the night: the index, tutors' pages, and the files of all cohorts."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from nesydrop.interventions.cases import cohort_names
from nesydrop.interventions.contacts import opted_out
from nesydrop.pipeline.cases import stored_ledger
from nesydrop.pipeline.contacts import collect_inbox, stored_contacts
from nesydrop.pipeline.data import dataset_for, ingests
from nesydrop.pipeline.exports import BOOKMARK, INDEX, TONIGHT, cohort_prefix, current_edition
from nesydrop.pipeline.opt_outs import NAMED_BY_TUTORS, withhold
from nesydrop.pipeline.stored_plan import StoredPlan
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_data import CohortSummary
from nesydrop.reports.csv_files import csv_bytes, join_csv, without_students
from nesydrop.reports.exports import (
    CASES,
    CONTACTS,
    INTERVENTIONS,
    PACKAGE,
    REPORT,
    SHARED_FILES,
    data_package,
)
from nesydrop.reports.tutors.index import write_night_index
from nesydrop.reports.tutors.report import tutor_folder, tutor_report, without_people
from nesydrop.services.store import Record, Store


class NightFiles:
    """The files that span a night's cohorts, from its manifest and what each cohort's task stored."""

    def __init__(self, store: Store, night: Record) -> None:
        self.store, self.night, self.as_of = store, night, date.fromisoformat(night["as_of"])
        self.editions = {cohort: outcome["edition"] for cohort, outcome in night["cohorts"].items()}
        self.missing = night["held_back"] | night["failed"]
        self.contacts = stored_contacts(store)
        self.opted_out = opted_out(self.contacts)
        self.tutors: dict[str, Record] = defaultdict(dict)
        """Each one's parts, by cohort. A cohort that is missing tonight keeps its last."""
        for cohort in sorted([*self.editions, *self.missing]):
            for tutor, part in self._sections(cohort).items():
                self.tutors[tutor][cohort] = part

    def write_index(self, path: Path, reports: dict[str, str], root: str = "") -> None:
        """`reports` are the cohorts', relative to `root`, which is relative to the index."""
        counts: dict[str, Record] = defaultdict(dict)
        for tutor, parts in self.tutors.items():
            for cohort, part in parts.items():
                counts[cohort][tutor] = part["counts"]
        cohorts = [
            (
                CohortSummary.model_validate(outcome["summary"] | {"tutors": counts[cohort]}),
                root + reports[cohort],
            )
            for cohort, outcome in self.night["cohorts"].items()
        ]
        pages = {tutor: f"{root}{tutor_folder(tutor)}/{REPORT}" for tutor in self.tutors}
        write_night_index(path, self.as_of, cohorts, self.missing, pages)

    def students_of(self, tutor: str) -> set[str]:
        return {student for part in self.tutors.get(tutor, {}).values() for student in part["students"]}

    def tutor_pages(self, tutors: set[str]) -> Iterator[tuple[str, str]]:
        """Each page with its path. That of someone with no students says so."""
        records = self.contacts[self.contacts.record_id != ""]
        # A missing cohort's part is from before its latest records, so the browser must go on showing them.
        is_shown = ~cohort_names(records).isin(self.missing) | records.id_student.isin(self.opted_out)
        receipts = records[is_shown].groupby("staff").record_id.agg(list)
        for tutor in sorted(tutors):
            parts = self.tutors.get(tutor, {})
            sections, late = (
                [part["section"] for part in parts.values()],
                self.students_of(tutor) & self.opted_out,
            )
            missing = [cohort for cohort in parts if cohort in self.missing]
            page = tutor_report(tutor, self.as_of, sections, receipts.get(tutor, ()), missing)
            yield f"{tutor_folder(tutor)}/{REPORT}", (late and without_people(page, late)) or page

    def interventions(self) -> bytes:
        parts = (self.store.read(f"{edition}/{INTERVENTIONS}") or b"" for edition in self.editions.values())
        header = csv_bytes(defaultdict(list), SHARED_FILES[INTERVENTIONS])
        return without_students(join_csv(parts), self.opted_out) or header

    def _sections(self, cohort: str) -> Record:
        if cohort in self.editions:
            return StoredPlan(self.store, self.as_of, self.night["id"]).sections(cohort)
        latest = current_edition(self.store, cohort_prefix(cohort))
        if not latest or (as_of := date.fromisoformat(latest[1]["as_of"])) > self.as_of:
            return {}
        return StoredPlan(self.store, as_of, latest[1]["plan"]).sections(cohort)


def publish_fixed_addresses(workspace: Workspace, files: NightFiles) -> None:
    """For the latest night alone."""
    store = workspace.store
    before = store.read_json(NAMED_BY_TUTORS) or {"tutors": {}}
    named = {tutor: sorted(files.students_of(tutor)) for tutor in files.tutors}
    # While pages are being replaced, either night's may be there.
    both = {
        tutor: sorted({*named.get(tutor, ()), *before["tutors"].get(tutor, ())})
        for tutor in {*named, *before["tutors"]}
    }
    if both:
        store.write_json(NAMED_BY_TUTORS, {"tutors": both})
        for path, page in files.tutor_pages(set(both)):
            store.write(path, page.encode())
        store.write_json(NAMED_BY_TUTORS, {"tutors": named})
    store.write(f"{TONIGHT}/{INTERVENTIONS}", files.interventions())
    store.write(f"{TONIGHT}/{PACKAGE}", data_package(SHARED_FILES))
    if files.editions:
        with workspace.scratch() as folder:
            bookmarks = {cohort: f"{cohort_prefix(cohort)}/{BOOKMARK}" for cohort in files.editions}
            files.write_index(folder / INDEX, bookmarks)
            store.write(INDEX, (folder / INDEX).read_bytes())


def record_files(store: Store) -> dict[str, bytes]:
    """cases.csv and contacts.csv, as they stand."""
    cases = stored_ledger(store).cases().sort_values(["opened_on", "case_id"])
    frames = {CASES: cases, CONTACTS: stored_contacts(store)}
    return {name: csv_bytes(frame, SHARED_FILES[name]) for name, frame in frames.items()}


def honour_inbox(workspace: Workspace) -> None:
    """Every night's first step, so that an opt-out takes effect whatever becomes of the night."""
    if ingests(workspace.store):
        collect_inbox(workspace, dataset_for(workspace, workspace.today))
        honour_contacts(workspace.store)


def honour_contacts(store: Store) -> None:
    """Bring what is published into line with the contacts, and above all with the opt-outs."""
    withhold(store, opted_out(stored_contacts(store)))
    publish_records(store)


def publish_records(store: Store) -> None:
    for name, content in record_files(store).items():
        store.write(f"{TONIGHT}/{name}", content)
