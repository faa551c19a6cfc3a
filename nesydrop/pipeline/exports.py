"""Published files: each cohort's under exports/<cohort>/<as-of date>/<edition>/, and copies for `--out`.

An edition is named after its content and never changes. A pointer to it moves only once it is complete.
"""

import json
from contextlib import suppress
from datetime import date
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import unquote

import pandas as pd

from nesydrop.cache import checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.cohort_data import CohortSummary
from nesydrop.reports.csv_files import join_csv, read_csv
from nesydrop.reports.exports import INTERVENTIONS, REPORT, SCHEMA, SCORES
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.index import write_night_index
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.tables.course import Course

EXPORTS = "exports"
NIGHTS = "nights"
INDEX = "index.html"
CURRENT = "current.json"
LATEST = "latest.json"
BOOKMARK = "latest.html"


def cohort_prefix(course: Course) -> str:
    return f"{EXPORTS}/{course.slug}"


def publish(store: Store, prefix: str, as_of: date, folder: Path, manifest: Record, page: str) -> str:
    """Publish `folder` as the date's current edition, and return its prefix. `page` is what people open."""
    manifest = {**manifest, "checksums": checksums(folder)}
    (folder / MANIFEST).write_bytes(encode_record(manifest))
    path = f"{as_of}/{content_hash(manifest)}"
    store.upload(folder, f"{prefix}/{path}")
    pointer = {"as_of": as_of.isoformat(), "path": path}
    store.write_json(f"{prefix}/{as_of}/{CURRENT}", pointer)
    store.update_json(
        f"{prefix}/{LATEST}", lambda old: None if old and old["as_of"] > pointer["as_of"] else pointer
    )
    store.update(f"{prefix}/{BOOKMARK}", lambda _: _bookmark(store.read_json(f"{prefix}/{LATEST}"), page))
    return f"{prefix}/{path}"


def current_edition(store: Store, prefix: str, as_of: date | None = None) -> tuple[str, Record] | None:
    """The prefix and manifest of what was last published for `as_of` or, by default, of the latest date."""
    if pointer := store.read_json(f"{prefix}/{as_of}/{CURRENT}" if as_of else f"{prefix}/{LATEST}"):
        edition = f"{prefix}/{pointer['path']}"
        if manifest := store.read_json(f"{edition}/{MANIFEST}"):
            return edition, manifest
    return None


def published_dates(store: Store, course: Course) -> list[date]:
    keys = (Path(entry.key) for entry in store.list(cohort_prefix(course)))
    return [date.fromisoformat(key.parent.name) for key in keys if key.name == CURRENT]


def read_scores(store: Store, course: Course, as_of: date) -> pd.DataFrame:
    if not (edition := current_edition(store, cohort_prefix(course), as_of)):
        raise NesyDropError(f"Nothing has been published for {course.name} as of {as_of}.")
    return scores_in(store, edition[0])


def scores_in(store: Store, edition: str) -> pd.DataFrame:
    return read_csv(BytesIO(store.read(f"{edition}/{SCORES}") or b""))


def write_index(path: Path, night: Record, folders: dict[str, str]) -> None:
    """From a night's manifest. `folders` are the cohorts', relative to the index."""
    cohorts = [
        (CohortSummary.model_validate(outcome["summary"]), f"{folders[cohort]}/{REPORT}")
        for cohort, outcome in night["cohorts"].items()
    ]
    write_night_index(path, date.fromisoformat(night["as_of"]), cohorts, night["held_back"] | night["failed"])


def _bookmark(latest: Record | None, page: str) -> bytes | None:
    return render("bookmark.html", path=f"{latest['path']}/{page}").encode() if latest else None


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, before minutes of work rather than after."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NesyDropError(f"Cannot write in the folder {folder}: {error.strerror}.") from error


def copy_night(workspace: Workspace, day: date, out: Path) -> None:
    if not (night := current_edition(workspace.store, NIGHTS, day)):
        raise NesyDropError(f"Nothing has been published as of {day}. Run `nesydrop score --as-of {day}`.")
    fill_out_folder(workspace.store, night[1], out)


def fill_out_folder(store: Store, night: Record, out: Path) -> None:
    """From a night's manifest: both CSV files of all cohorts together, the index, and each cohort's files."""
    editions = {cohort: outcome["edition"] for cohort, outcome in night["cohorts"].items()}
    folders = {cohort: edition.split("/")[1] for cohort, edition in editions.items()}
    _remove_earlier_cohorts(out)
    for cohort, edition in editions.items():
        store.download(edition, out / folders[cohort])
    for name in (SCORES, INTERVENTIONS):
        join_csv([out / folder / name for folder in folders.values()], partial := out / f".{name}.part")
        partial.replace(out / name)
    write_index(out / INDEX, night, folders)


def _remove_earlier_cohorts(out: Path) -> None:
    """A cohort that is missing tonight would keep a list that names people who have since opted out."""
    for folder in [report.parent for report in out.glob(f"*/{REPORT}")]:
        manifest = folder / MANIFEST
        if manifest.exists() and json.loads(manifest.read_bytes()).get("cohort") == unquote(folder.name):
            for name in (SCORES, INTERVENTIONS, SCHEMA, REPORT, MANIFEST):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # It may hold the user's own files too.
                folder.rmdir()
