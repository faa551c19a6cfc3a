"""`--out`: a copy of one night in a folder that may also hold its owner's own files.

A list of what was written there, with checksums, tells the two apart. A file that has been edited since is
the owner's. Everything is readable by the owner alone.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from urllib.parse import unquote

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.exports import INDEX, NIGHTS, current_edition, scores_file, scores_prefix
from nesydrop.pipeline.fixed_addresses import NightFiles, record_files
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.csv_files import join_csv
from nesydrop.reports.exports import INTERVENTIONS, PACKAGE, REPORT, SCORES, SHARED_FILES, data_package
from nesydrop.services.store import MANIFEST

WRITTEN = ".nesydrop-files.json"
NAMES_SHOWN = 5

Written = dict[str, list[str]]
"""The checksums that a file may have, by its path. It has two while it is being replaced."""


def check_out_folder(out: Path) -> None:
    """Refuse a folder that cannot take the night, before minutes of work rather than after."""
    make_private_folder(out)
    _refuse_to_overwrite(out, [INDEX, SCORES, PACKAGE, *SHARED_FILES], _written(out))


def make_private_folder(folder: Path) -> None:
    """One that is already there keeps its permissions."""
    if re.match(r"[a-z][a-z0-9+]+:(/|$)", folder.as_posix(), re.IGNORECASE):
        raise NesyDropError(
            f"Expected a place on this machine, got an address that starts with {folder.parts[0]}//. "
            "To publish to S3, set NESYDROP_STORE."
        )
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise NesyDropError(f"Cannot write in the folder {folder}: {error.strerror}.") from error


def copy_night(workspace: Workspace, as_of: date, out: Path) -> None:
    if not (night := current_edition(workspace.store, NIGHTS, as_of)):
        raise NesyDropError(
            f"Nothing has been published as of {as_of}. Run `nesydrop score --as-of {as_of}`."
        )
    fill_out_folder(NightFiles(workspace.store, night[1]), out)


def fill_out_folder(files: NightFiles, out: Path) -> None:
    """Replace the night that is there, or change nothing if a file of the owner's is in the way."""
    write_files(out, partial(_gather, files), keep_earlier=False)


def write_files(out: Path, gather: Callable[[Path], object], *, keep_earlier: bool) -> None:
    """Move into `out` the files that `gather` writes in the folder that it is given."""
    make_private_folder(out)
    with TemporaryDirectory(dir=out, prefix=".nesydrop-") as scratch:
        (staged := Path(scratch, "staged")).mkdir()
        gather(staged)
        old, new = _written(out), {name: [checksum] for name, checksum in checksums(staged).items()}
        _refuse_to_overwrite(out, new, old)

        def record(written: Written) -> None:
            Path(scratch, WRITTEN).write_text(json.dumps(written), "utf-8")
            _move(Path(scratch, WRITTEN), out / WRITTEN)

        record(old | {name: old.get(name, []) + new[name] for name in new})
        for name in new:
            for parent in reversed(Path(name).parents[:-1]):
                (out / parent).mkdir(0o700, exist_ok=True)
            _move(staged / name, out / name)
        new = old | new if keep_earlier else new
        # What is missing tonight would keep a list that names people who have since opted out.
        for name in old.keys() - new.keys():
            if _checksum(out / name) in old[name]:
                (out / name).unlink()
                with suppress(OSError):  # It may hold the owner's files too.
                    for parent in Path(name).parents[:-1]:
                        (out / parent).rmdir()
        record(new)


def _gather(files: NightFiles, folder: Path) -> None:
    store, editions = files.store, files.editions
    slugs = {cohort: edition.split("/")[1] for cohort, edition in editions.items()}
    for cohort, edition in editions.items():
        store.download(edition, folder / slugs[cohort], lambda key: not key.endswith(SCORES))
    for name, page in files.tutor_pages(set(files.tutors)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(page, "utf-8")
    files.write_index(folder / INDEX, {cohort: f"{slug}/{REPORT}" for cohort, slug in slugs.items()})
    together = record_files(store) | {
        SCORES: join_csv(scores_file(store, edition) for edition in editions.values()),
        INTERVENTIONS: files.interventions(),
        PACKAGE: data_package(SHARED_FILES, store.read(f"{scores_prefix(min(editions.values()))}/{PACKAGE}")),
    }
    for name, content in together.items():
        (folder / name).write_bytes(content)


def _move(file: Path, target: Path) -> None:
    file.chmod(0o600)
    file.replace(target)


def _refuse_to_overwrite(out: Path, names: Iterable[str], written: Written) -> None:
    in_the_way = {
        name for name in names if (out / name).exists() and _checksum(out / name) not in written.get(name, ())
    } | {str(parent) for name in names for parent in Path(name).parents[:-1] if (out / parent).is_file()}
    if in_the_way:
        shown = ", ".join(sorted(in_the_way)[:NAMES_SHOWN]) + (
            " and more" if len(in_the_way) > NAMES_SHOWN else ""
        )
        raise NesyDropError(
            f"{out} has files that nesydrop did not write, or that were edited since: {shown}. "
            "Move them away, or give --out another folder. Nothing in it was changed."
        )


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _written(out: Path) -> Written:
    with suppress(OSError, ValueError):
        return json.loads((out / WRITTEN).read_bytes())
    return _written_by_0_1_0(out)


def _written_by_0_1_0(out: Path) -> Written:
    """It kept no list, but each cohort's manifest has checksums, and the other files were made from those."""
    written: Written = {}
    folders = []
    for path in out.glob(f"*/{MANIFEST}"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest, folder = json.loads(path.read_bytes()), path.parent.name
            if manifest["cohort"] == unquote(folder) and manifest["nesydrop_version"] == "0.1.0":
                sums = manifest["checksums"] | {MANIFEST: _checksum(path)}
                written |= {f"{folder}/{name}": [checksum] for name, checksum in sums.items()}
                folders.append(folder)
    for name in (SCORES, INTERVENTIONS) if folders else ():
        with suppress(OSError):
            parts = [(out / folder / name).read_bytes() for folder in folders]
            if set((out / name).read_bytes().splitlines()) == {
                line for part in parts for line in part.splitlines()
            }:
                written[name] = [_checksum(out / name)]
    with suppress(OSError):
        index = (out / INDEX).read_bytes()
        if folders and b"<title>All cohorts, " in index:
            written[INDEX] = [_checksum(out / INDEX)]
    return written
