"""A published night, copied to a folder of the user's choice."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import unquote

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.exports import INDEX, NIGHTS, current_edition, write_index
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.csv_files import join_csv
from nesydrop.reports.export_columns import INTERVENTIONS, REPORT, SCHEMA, SCORES
from nesydrop.services.store import MANIFEST, Record, Store


def check_writable(folder: Path) -> None:
    """For use before minutes of work rather than after."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NesyDropError(f"Cannot write in the folder {folder}: {error.strerror}.") from error


def copy_night(workspace: Workspace, as_of: When, out: Path) -> None:
    day = workspace.as_of(as_of)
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
