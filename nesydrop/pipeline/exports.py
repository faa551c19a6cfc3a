"""A cohort's published files, under exports/<cohort>/<as-of date>/<edition>/.

An edition is named after its content and never changes. A pointer to it moves only once it is complete.
"""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.reports.cohort_summary import CohortSummary
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.export_columns import REPORT, SCORES
from nesydrop.reports.night_index import write_night_index
from nesydrop.reports.pages import render
from nesydrop.services.digests import checksums, name_for
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.tables.course import Course

EXPORTS = "exports"
NIGHTS = "nights"
INDEX = "index.html"
CURRENT = "current.json"
LATEST = "latest.json"
BOOKMARK = "latest.html"


def shelf_of(course: Course) -> str:
    return f"{EXPORTS}/{course.slug}"


def publish(store: Store, shelf: str, as_of: date, folder: Path, manifest: Record, page: str) -> str:
    """Publish `folder` as the date's current edition, and return its prefix. `page` is what people open."""
    manifest = {**manifest, "checksums": checksums(folder)}
    (folder / MANIFEST).write_bytes(encode_record(manifest))
    path = f"{as_of}/{name_for(manifest)}"
    store.upload(folder, f"{shelf}/{path}")
    pointer = {"as_of": as_of.isoformat(), "path": path}
    store.write_json(f"{shelf}/{as_of}/{CURRENT}", pointer)
    store.update_json(
        f"{shelf}/{LATEST}", lambda old: None if old and old["as_of"] > pointer["as_of"] else pointer
    )
    store.update(f"{shelf}/{BOOKMARK}", lambda _: _bookmark(store.read_json(f"{shelf}/{LATEST}"), page))
    return f"{shelf}/{path}"


def current_edition(store: Store, shelf: str, as_of: date | None = None) -> tuple[str, Record] | None:
    """The prefix and manifest of what was last published for `as_of` or, by default, of the latest date."""
    if pointer := store.read_json(f"{shelf}/{as_of}/{CURRENT}" if as_of else f"{shelf}/{LATEST}"):
        prefix = f"{shelf}/{pointer['path']}"
        if manifest := store.read_json(f"{prefix}/{MANIFEST}"):
            return prefix, manifest
    return None


def published_dates(store: Store, course: Course) -> list[date]:
    keys = (Path(entry.key) for entry in store.list(shelf_of(course)))
    return [date.fromisoformat(key.parent.name) for key in keys if key.name == CURRENT]


def read_scores(store: Store, course: Course, as_of: date) -> pd.DataFrame:
    if not (edition := current_edition(store, shelf_of(course), as_of)):
        raise NesyDropError(f"Nothing has been published for {course.name} as of {as_of}.")
    return scores_in(store, edition[0])


def scores_in(store: Store, edition: str) -> pd.DataFrame:
    with TemporaryDirectory() as scratch:
        store.fetch(f"{edition}/{SCORES}", Path(scratch, SCORES))
        return read_csv(Path(scratch, SCORES))


def write_index(path: Path, night: Record, folders: dict[str, str]) -> None:
    """From a night's manifest. `folders` are the cohorts', relative to the index."""
    cohorts = [
        (CohortSummary.model_validate(outcome["summary"]), f"{folders[cohort]}/{REPORT}")
        for cohort, outcome in night["cohorts"].items()
    ]
    write_night_index(path, date.fromisoformat(night["as_of"]), cohorts, night["held_back"] | night["failed"])


def _bookmark(latest: Record | None, page: str) -> bytes | None:
    return render("bookmark.html", path=f"{latest['path']}/{page}").encode() if latest else None
