"""Erasing people from everything that is held, and from later drops.

Every step can be repeated. The request stays in the store until the last is done, so whatever a kill leaves
is finished by the next erasure or ingest.
"""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import PurePosixPath

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.alerts import ALERTS
from nesydrop.pipeline.audit import AUDIT, record_action
from nesydrop.pipeline.cases import forget_people, stored_ledger
from nesydrop.pipeline.contacts import INBOX, mask_notes, stored_contacts
from nesydrop.pipeline.data import INGESTS, ROSTERS, stored_rosters
from nesydrop.pipeline.exports import ALL_SCORES, EXPORTS, NIGHTS, TONIGHT, scores_prefix
from nesydrop.pipeline.fixed_addresses import publish_records
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.exports import INTERVENTIONS, SCORES
from nesydrop.reports.redaction import Redactor
from nesydrop.reports.tutors.report import TUTORS
from nesydrop.services.erasures import begin_epoch, record_erased
from nesydrop.services.store import MANIFEST, THREADS, Record, Store
from nesydrop.tables.people import Search

log = logging.getLogger(__name__)

REQUEST = "data/erasing.json"
AREAS = {
    EXPORTS: "Files for module teams",
    ALL_SCORES: "Files of scores",
    TUTORS: "Tutors' pages",
    TONIGHT: "Files of all cohorts",
    NIGHTS: "Nights' manifests",
    "caseload/plans": "Files of nights' plans",
    "caseload/trends": "Records of risk trends",
    "caseload/published": "Lists of who was published",
    ROSTERS: "Rosters",
    "validation": "Files of validation reports",
    ALERTS: "Alerts",
    AUDIT: "Entries of the audit log",
    INBOX: "Files in the inbox",
}
"""Every prefix that may name a student, but for the data versions, the cases and the contacts."""
TEXT_FILES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Receipt:
    people: int
    unknown: list[str]
    """Those whom no data version holds."""
    counts: dict[str, int]
    unreadable: list[str]
    """Files that could not be searched."""


def erase(workspace: Workspace, students: Collection[str], *, confirmed: bool = False) -> Receipt:
    """Unless `confirmed`, nothing changes and the receipt says what would."""
    store, people = workspace.store, {student.strip() for student in students} - {""}
    if not people:
        raise NesyDropError("Name at least one student, as id_student spells them.")
    roster = stored_rosters(store)
    names = {*roster.loc[roster.id_student.isin(people), ["name", "email"]].stack().dropna()} - {""}

    def with_these(request: Record | None) -> Record:
        earlier = request or {"people": [], "names": []}
        return {"people": sorted({*earlier["people"], *people}), "names": sorted({*earlier["names"], *names})}

    if not confirmed:
        return _carry_out(workspace, with_these(None), confirmed=False)
    record_action(workspace, "erasure", f"People erased: {len(people):,}.")
    store.update_json(REQUEST, with_these)
    return _carry_out(workspace, with_these(store.read_json(REQUEST)), confirmed=True)


def finish_erasure(workspace: Workspace) -> None:
    if request := workspace.store.read_json(REQUEST):
        log.warning("Finishing an erasure that was interrupted.")
        _carry_out(workspace, request, confirmed=True)


def _carry_out(workspace: Workspace, request: Record, confirmed: bool) -> Receipt:
    store, people = workspace.store, frozenset(request["people"])
    if confirmed:
        record_erased(store, people)
    with workspace.scratch() as scratch:
        search = Search(people, scratch)
        if confirmed:
            versions = workspace.versions.rewrite(search.remove_from)
        else:
            versions = sum(bool(search.courses_in(dataset)) for dataset in workspace.versions.each())
    contacts, ledger, redactor = (
        stored_contacts(store),
        stored_ledger(store),
        Redactor(people, request["names"]),
    )
    notes = {note: masked for note in set(contacts.note) if (masked := redactor.prose(note)) != note}
    counts = {
        "Data versions": versions,
        "Cases": int(ledger.cases().id_student.isin(people).sum()),
        "Draws of the trial": int(ledger.draws.id_student.isin(people).sum()),
        "Contacts": int((contacts.id_student.isin(people) | contacts.note.isin(notes)).sum()),
    }
    files = _Files(store, replace(redactor, notes=notes), confirmed)
    counts |= files.rewrite()
    if confirmed:
        forget_people(store, people)
        mask_notes(store, notes)
        publish_records(store)
        store.discard_unfinished()
        begin_epoch(store)
        workspace.empty_stale_cache()
        if store.read_json(REQUEST) == request:  # Otherwise another erasure has added its people.
            store.remove([REQUEST])
    return Receipt(len(people), sorted(people - search.present), counts, sorted(files.unreadable))


class _Files:
    """One pass over the store's files."""

    def __init__(self, store: Store, redactor: Redactor, confirmed: bool) -> None:
        self._store, self._redactor, self._confirmed = store, redactor, confirmed
        self._checksums: dict[str, str] = {}
        self.unreadable: list[str] = []

    def rewrite(self) -> dict[str, int]:
        entries = ((entry, area) for prefix, area in AREAS.items() for entry in self._store.list(prefix))
        areas = {entry.key: area for entry, area in entries if entry.size}
        areas[INGESTS] = "Records of overrides"
        with ThreadPoolExecutor(THREADS) as threads:
            changed = threads.map(self._rewrite, areas)
            counts = Counter(
                area for area, is_changed in zip(areas.values(), changed, strict=True) if is_changed
            )
            if self._confirmed:
                manifests = (key for key in areas if key.startswith(EXPORTS) and key.endswith(MANIFEST))
                list(threads.map(self._amend, manifests))
        return counts

    def _rewrite(self, key: str) -> bool:
        path = PurePosixPath(key)
        if path.suffix == ".npz":
            # It has a row for each of a cohort's students, and whatever needs it works it out again.
            if self._confirmed:
                self._store.remove([key])
            return True
        if not (edit := self._editor(path)) or (content := self._store.read(key)) is None:
            return False
        try:
            edited = edit(content)
        except (ValueError, OSError, LookupError):
            self.unreadable.append(self._store.url(key))
            return False
        self._checksums[key] = hashlib.sha256(edited).hexdigest()
        if edited != content and self._confirmed:
            self._store.update(key, lambda now: edited if now == content else now and edit(now))
        return edited != content

    def _editor(self, path: PurePosixPath) -> Callable[[bytes], bytes] | None:
        redactor, area = self._redactor, path.parts[0]
        if area == INBOX:
            if path.suffix.lower() in TEXT_FILES:
                return redactor.lines
            self.unreadable.append(self._store.url(str(path)))
            return None
        if path.suffix == ".html":
            return {"validation": redactor.validation_page, NIGHTS: None}.get(area, redactor.page)
        if path.name == INTERVENTIONS:
            return redactor.interventions
        kinds = {".csv": redactor.csv, ".parquet": redactor.parquet, ".json": redactor.record}
        return redactor.sections if path.suffix == ".gz" else kinds.get(path.suffix)

    def _amend(self, key: str) -> None:
        """Keep an edition's checksums and counts true. `erased` is how many scores it has lost."""
        edition = key.removesuffix(f"/{MANIFEST}")

        def amend(manifest: Record | None) -> Record | None:
            if not manifest:
                return None
            rows, stale = manifest["rows"], False
            for field, folder in ("checksums", edition), ("scores_checksums", scores_prefix(edition)):
                for name, checksum in manifest.get(field, {}).items():
                    if (now := self._checksums.get(f"{folder}/{name}", checksum)) != checksum:
                        manifest[field][name], stale = now, True
                        if name in rows:
                            count = len(read_csv(BytesIO(self._store.read(f"{folder}/{name}") or b"")))
                            if name == SCORES:
                                manifest["erased"] = manifest.get("erased", 0) + rows[name] - count
                            rows[name] = count
            return manifest if stale else None

        self._store.update_json(key, amend)
