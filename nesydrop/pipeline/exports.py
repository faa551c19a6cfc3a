"""Editions: the files published for one date, and the pointers that lead to them.

An edition is named after its content, and a pointer moves to it only once it is complete. A cohort's is in
two parts: what tutors may read under exports/, and everyone's scores at the same path under scores/.
"""

from datetime import date
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from nesydrop.cache import checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.exports import REPORT, SCORES
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.tables.course import Course

EXPORTS = "exports"
ALL_SCORES = "scores"
NIGHTS = "nights"
TONIGHT = "latest"
"""Tonight's interventions of all cohorts, with the cases and contacts."""
TRENDS = "caseload/trends"
INDEX = "index.html"
CURRENT = "current.json"
LATEST = "latest.json"
BOOKMARK = "latest.html"


def cohort_prefix(cohort: str) -> str:
    return f"{EXPORTS}/{quote(cohort, safe='')}"


def scores_prefix(exported: str) -> str:
    """The counterpart of a prefix under exports/."""
    return ALL_SCORES + exported.removeprefix(EXPORTS)


def seal(folder: Path, as_of: date, manifest: Record) -> str:
    """Write the folder's manifest, and return its path as an edition."""
    manifest = {**manifest, "checksums": checksums(folder)}
    (folder / MANIFEST).write_bytes(encode_record(manifest))
    return f"{as_of}/{content_hash(manifest)}"


def point_to(store: Store, prefix: str, path: str) -> None:
    """Make an uploaded edition its date's current one, and the latest unless a later date has one."""
    as_of = path.partition("/")[0]
    pointer = {"as_of": as_of, "path": path}
    store.write_json(f"{prefix}/{as_of}/{CURRENT}", pointer)
    store.update_json(f"{prefix}/{LATEST}", lambda old: None if old and old["as_of"] > as_of else pointer)


def copy_latest_report(store: Store, prefix: str) -> None:
    """The bookmark is a copy, because a browser may keep a tutor's records for one address only."""

    def latest(_: bytes | None) -> bytes | None:
        pointer = store.read_json(f"{prefix}/{LATEST}")
        return store.read(f"{prefix}/{pointer['path']}/{REPORT}") if pointer else None

    store.update(f"{prefix}/{BOOKMARK}", latest)


def current_edition(store: Store, prefix: str, as_of: date | None = None) -> tuple[str, Record] | None:
    """The prefix and manifest of what was last published for `as_of` or, by default, of the latest date."""
    if pointer := store.read_json(f"{prefix}/{as_of}/{CURRENT}" if as_of else f"{prefix}/{LATEST}"):
        edition = f"{prefix}/{pointer['path']}"
        if manifest := store.read_json(f"{edition}/{MANIFEST}"):
            return edition, manifest
    return None


def last_night(store: Store) -> date | None:
    pointer = store.read_json(f"{NIGHTS}/{LATEST}")
    return date.fromisoformat(pointer["as_of"]) if pointer else None


def published_dates(store: Store, course: Course) -> list[date]:
    keys = (Path(entry.key) for entry in store.list(cohort_prefix(course.name)))
    return [date.fromisoformat(key.parent.name) for key in keys if key.name == CURRENT]


def read_scores(store: Store, course: Course, as_of: date) -> pd.DataFrame:
    if not (edition := current_edition(store, cohort_prefix(course.name), as_of)):
        raise NesyDropError(f"Nothing has been published for {course.name} as of {as_of}.")
    return read_csv(BytesIO(scores_file(store, edition[0])))


def scores_file(store: Store, edition: str) -> bytes:
    """An edition's scores.csv. One of 0.1.0 is in the edition itself until the next night moves it."""
    key = f"{scores_prefix(edition)}/{SCORES}"
    if not (content := store.read(key) or store.read(f"{edition}/{SCORES}")):
        raise NesyDropError(
            f"{store.url(key)} is missing. Restore it from a backup, or score that night again."
        )
    return content
