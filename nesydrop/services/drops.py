"""A drop where it arrives: a folder, a zip or an S3 prefix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from nesydrop.errors import NesyDropError
from nesydrop.services.store import Entry
from nesydrop.settings import TableSettings
from nesydrop.tables.read.files import MARKER, check_size, is_table_file

PARTIAL_SUFFIXES = (".part", ".partial", ".filepart", ".tmp", ".crdownload", "._copying_")
ABANDONED = timedelta(hours=6)
"""A partial file untouched for this long is debris, not an upload."""


class DropIncomplete(NesyDropError):
    """The drop is still being written."""


@dataclass(frozen=True)
class Listing:
    tables: tuple[Entry, ...]
    uploading: tuple[str, ...]
    marked: datetime | None
    """When the sender wrote _SUCCESS."""

    @property
    def modified(self) -> datetime:
        return max(entry.modified for entry in self.tables)


def list_drop(location: str) -> Listing:
    entries, partial = _s3_entries(location) if _is_s3(location) else (_local_entries(Path(location)), [])
    tables = tuple(entry for entry in entries if is_table_file(entry.key))
    partial += [entry for entry in entries if _is_partial_table(entry.key)]
    markers = [entry.modified for entry in entries if entry.key == MARKER]
    return Listing(
        tables,
        uploading=tuple(entry.key for entry in partial if datetime.now(UTC) - entry.modified < ABANDONED),
        marked=max(markers, default=None),
    )


@contextmanager
def local_drop(location: str, scratch: Path, settings: TableSettings) -> Iterator[Path]:
    """The drop on this disk. Whatever was made of it is void if the sender was still writing."""
    before = list_drop(location)
    if before.uploading:
        raise DropIncomplete(
            f"The drop {location} is still being uploaded: {before.uploading[0]}. Try again later."
        )
    try:
        yield _download(location, before, scratch / "drop", settings) if _is_s3(location) else Path(location)
    finally:
        after = list_drop(location)
        if changed := sorted(
            {entry.key for entry in {*before.tables} ^ {*after.tables}} | {*after.uploading}
        ):
            raise DropIncomplete(
                f"The drop {location} is still being uploaded: {changed[0]} changed while it was read. "
                "Try again later."
            )


def _download(location: str, listing: Listing, folder: Path, settings: TableSettings) -> Path:
    from nesydrop.services.store.s3 import S3Store

    if not listing.tables:
        raise NesyDropError(f"The drop {location} does not exist, or holds no table.")
    check_size(sum(entry.size for entry in listing.tables), settings)
    if _is_one_file(location):
        parent, _, name = location.rpartition("/")
        folder.mkdir()
        S3Store(parent).fetch(name, folder / name)
        return folder / name
    S3Store(location).download("", folder, is_table_file)
    return folder


def _s3_entries(location: str) -> tuple[list[Entry], list[Entry]]:
    from nesydrop.services.store.s3 import S3Store

    parent, _, name = location.rpartition("/")
    if _is_one_file(location):
        store = S3Store(parent)
        return store.named(name), [entry for entry in store.uploads_in_progress() if entry.key == name]
    store = S3Store(location)
    return store.list(), [entry for entry in store.uploads_in_progress() if is_table_file(entry.key)]


def _local_entries(drop: Path) -> list[Entry]:
    base = drop.parent if drop.is_file() else drop
    paths = [drop] if drop.is_file() else [Path(at, name) for at, _, names in os.walk(drop) for name in names]
    # The reader follows a linked folder, so a drop of links must not look empty.
    paths += [path for link in drop.glob("*/") if link.is_symlink() for path in link.glob("*.*")]
    entries = []
    for path in paths:
        with suppress(OSError):
            entries.append(Entry.of_file(path, base))
    return sorted(entries)


def _is_partial_table(key: str) -> bool:
    """As browsers, SFTP clients and Hadoop name a file on its way, or as rsync does: .vle.csv.Xa91bQ."""
    path = PurePosixPath(key)
    is_rsync = path.name.startswith(".") and len(path.suffix) == 7
    whole = str(path.with_name(path.stem.lstrip(".") or "_"))
    return (is_rsync or path.suffix.lower() in PARTIAL_SUFFIXES) and is_table_file(whole)


def _is_s3(location: str) -> bool:
    return location.startswith("s3://")


def _is_one_file(location: str) -> bool:
    return location.lower().endswith((".zip", ".xlsx"))
