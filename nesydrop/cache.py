"""Content hashes, and a worker's local copies of things that never change."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file, by its path in the folder."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def content_hash(*content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:16]


HOUR = 3600
MOST_KEPT = 8


def cached_folder(cache: Path, name: str, fill: Callable[[Path], object]) -> Path:
    """`cache/name`, which `fill` writes unless it is there. It appears whole, and goes when long unused."""
    folder = cache / name
    with FileLock(cache / ".lock"):
        if not folder.exists():
            partial = cache / ".partial"
            shutil.rmtree(partial, ignore_errors=True)
            fill(partial)
            partial.rename(folder)
        os.utime(folder)
        for rank, other in enumerate(sorted(cache.glob("*/"), key=_idle_hours)):
            if _idle_hours(other) > (36 if rank < MOST_KEPT else 1):
                shutil.rmtree(other.rename(cache / f".{uuid4().hex}"))
    return folder


def clear_abandoned(scratch: Path) -> None:
    """Remove the folders that killed runs left a day or more ago."""
    for left in scratch.glob("*/"):
        with suppress(OSError):
            if _idle_hours(left) > 24:
                shutil.rmtree(left)


def _idle_hours(folder: Path) -> float:
    return (time.time() - folder.stat().st_mtime) / HOUR
