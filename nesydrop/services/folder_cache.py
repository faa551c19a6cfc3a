"""A worker's local copies of things that never change."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

IDLE_SECONDS = 36 * 3600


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
        for other in cache.glob("*/"):
            if time.time() - other.stat().st_mtime > IDLE_SECONDS:
                shutil.rmtree(other.rename(cache / f".{uuid4().hex}"))
    return folder
