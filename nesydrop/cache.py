"""Content hashes, and the cache: folders on a worker's disk, each named by what it was made from."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

HOUR = 3600
MOST_KEPT = 8


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file, by its path in the folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def content_hash(*content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:16]


def cached_folder(cache: Path, name: str, fill: Callable[[Path], object], *, expire: bool = True) -> Path:
    """`cache/name`, which `fill` creates unless it is there and intact. It appears whole or not at all.

    With `expire`, the cache's other folders go once they are long unused. Otherwise see `keep_only`.
    """
    folder = cache / name
    with FileLock(cache / ".lock"):
        if not _is_intact(folder):
            partial = cache / ".partial"
            shutil.rmtree(partial, ignore_errors=True)
            fill(partial)
            if folder.exists():
                _discard(folder)
            _seal(folder).write_text(f"{_stats(partial)} {content_hash(checksums(partial))}")
            partial.rename(folder)
        os.utime(folder)
        for rank, other in enumerate(sorted(cache.glob("*/"), key=_idle_hours) if expire else ()):
            if _idle_hours(other) > (36 if rank < MOST_KEPT else 1):
                _discard(other)
    return folder


def keep_only(cache: Path, names: Collection[str]) -> None:
    with FileLock(cache / ".lock"):
        kept = {cache / ".lock", *(path for name in names for path in (cache / name, _seal(cache / name)))}
        for entry in set(cache.iterdir()) - kept:
            if entry.is_dir():
                _discard(entry)
            else:
                entry.unlink(missing_ok=True)


def _is_intact(folder: Path) -> bool:
    """Files are read only if their sizes or times have changed, as in a copied workspace."""
    if not (folder.is_dir() and _seal(folder).exists()):
        return False
    sealed = _seal(folder).read_text(errors="replace").split()
    return _stats(folder) in sealed or content_hash(checksums(folder)) in sealed


def _seal(folder: Path) -> Path:
    """The file that records what the folder held when it was filled."""
    return folder.with_name(f".{folder.name}.seal")


def _stats(folder: Path) -> str:
    found = ((path.relative_to(folder), path.stat()) for path in sorted(folder.rglob("*")))
    return content_hash([(name, stat.st_size, stat.st_mtime_ns) for name, stat in found])


def _discard(folder: Path) -> None:
    """Renamed first, so that half a folder is never taken for a whole one."""
    _seal(folder).unlink(missing_ok=True)
    shutil.rmtree(folder.rename(folder.with_name(f".{uuid4().hex}")))


def clear_abandoned(scratch: Path) -> None:
    """Remove the folders that killed runs left a day or more ago."""
    for left in scratch.glob("*/"):
        with suppress(OSError):
            if _idle_hours(left) > 24:
                shutil.rmtree(left)


def _idle_hours(folder: Path) -> float:
    return (time.time() - folder.stat().st_mtime) / HOUR
