"""Taking people who opt out off everything that was published for tutors, on any night.

The store records whom each cohort's files and each tutor's page may name, so only those are rewritten.
"""

import hashlib
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO

from nesydrop.pipeline.exports import EXPORTS, TONIGHT, copy_latest_report, scores_prefix
from nesydrop.reports.csv_files import read_csv, without_students
from nesydrop.reports.exports import INTERVENTIONS, REPORT, SCORES
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.report import tutor_folder, without_people
from nesydrop.services.store import MANIFEST, THREADS, Record, Store

NAMED_BY_COHORTS = "caseload/published/cohorts"
NAMED_BY_TUTORS = "caseload/published/tutors.json"


def note_published(store: Store, slug: str, edition: str, students: Iterable[str]) -> None:
    """Record whom a cohort's new edition may name."""

    def add(record: Record | None) -> Record:
        return {"edition": edition, "students": sorted({*students, *(record or {}).get("students", ())})}

    store.update_json(f"{NAMED_BY_COHORTS}/{slug}.json", add)


def withhold(store: Store, people: frozenset[str]) -> None:
    """Rewrite whatever names these people under exports/ and tutors/, and tonight's interventions."""
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(partial(_withhold_in_cohort, store, people), store.folders(EXPORTS)))
    if not people:
        return
    for tutor, students in (store.read_json(NAMED_BY_TUTORS) or {"tutors": {}})["tutors"].items():
        if not people.isdisjoint(students):
            store.update(
                f"{tutor_folder(tutor)}/{REPORT}", lambda page: _changed(page, _page_without(page, people))
            )
    store.update(
        f"{TONIGHT}/{INTERVENTIONS}", lambda rows: rows and _changed(rows, without_students(rows, people))
    )


def _withhold_in_cohort(store: Store, people: frozenset[str], slug: str) -> None:
    key, prefix = f"{NAMED_BY_COHORTS}/{slug}.json", f"{EXPORTS}/{slug}"
    stored = store.read_json(key)
    record = stored or {"students": _move_scores(store, prefix)}
    if found := people.intersection(record["students"]):
        for edition in _editions_with(store, prefix, REPORT, INTERVENTIONS):
            _withhold_in_edition(store, edition, found)
        copy_latest_report(store, prefix)
    if found or not stored:
        # If an edition has been published meanwhile, it may name them, and the next call looks again.
        rest = record | {"students": sorted(set(record["students"]) - found)}
        store.update_json(key, lambda now: rest if now == stored else None)


def _withhold_in_edition(store: Store, edition: str, people: Collection[str]) -> None:
    old = {name: store.read(f"{edition}/{name}") or b"" for name in (REPORT, INTERVENTIONS)}
    rows, page = without_students(old[INTERVENTIONS], people), _page_without(old[REPORT], people)
    if page is None:  # A page of 0.1.0 cannot be edited. It names the same people as its CSV file.
        page = old[REPORT] if rows == old[INTERVENTIONS] else render("withdrawn.html").encode()
    new = {REPORT: page, INTERVENTIONS: rows}
    for name in (name for name in new if new[name] != old[name]):
        store.write(f"{edition}/{name}", new[name])
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in new.items()}

    def amend(manifest: Record | None) -> Record | None:
        if not manifest or sums.items() <= manifest["checksums"].items():
            return None
        counts = manifest["rows"] | {INTERVENTIONS: len(read_csv(BytesIO(rows)))}
        return manifest | {"checksums": manifest["checksums"] | sums, "rows": counts}

    store.update_json(f"{edition}/{MANIFEST}", amend)


def _move_scores(store: Store, prefix: str) -> list[str]:
    """Move each scores.csv that 0.1.0 left among tutors' files, and return everyone the cohort has scored."""

    def without_scores(manifest: Record | None) -> Record | None:
        return manifest if manifest and manifest["checksums"].pop(SCORES, None) else None

    for edition in _editions_with(store, prefix, SCORES):
        if content := store.read(f"{edition}/{SCORES}"):
            store.write(f"{scores_prefix(edition)}/{SCORES}", content)
        store.update_json(f"{edition}/{MANIFEST}", without_scores)
        store.remove([f"{edition}/{SCORES}"])
    files = (
        store.read(f"{edition}/{SCORES}") for edition in _editions_with(store, scores_prefix(prefix), SCORES)
    )
    return sorted({student for file in files if file for student in read_csv(BytesIO(file)).id_student})


def _editions_with(store: Store, prefix: str, *names: str) -> list[str]:
    """Those that a killed run left unfinished too."""
    keys = (entry.key.rpartition("/") for entry in store.list(prefix))
    return sorted({edition for edition, _, name in keys if name in names})


def _page_without(page: bytes | None, people: Collection[str]) -> bytes | None:
    edited = without_people((page or b"").decode(), people)
    return None if edited is None else edited.encode()


def _changed(old: bytes | None, new: bytes | None) -> bytes | None:
    return None if new == old else new
