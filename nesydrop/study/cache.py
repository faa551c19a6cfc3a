"""The result cache: finished trainings and experiments, from which an interrupted study resumes."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from nesydrop.cache import cached_folder, keep_only

RECORD = "result.json"

Result = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CachedResult:
    name: str
    folder: Path
    """Named by a hash of all that the result was made from."""
    result: Result
    cpu_seconds: float
    wall_seconds: float


@dataclass(frozen=True)
class ResultCache:
    root: Path

    def find(self, name: str, key: str) -> CachedResult | None:
        folder = self.root / name / key
        return _read(name, folder) if folder.exists() else None

    def get(self, name: str, key: str, make: Callable[[Path], Result]) -> CachedResult:
        """`make` is called only if the result is not there. It may leave files in the folder it is given."""

        def fill(folder: Path) -> None:
            log.info("Working on %s", name)
            folder.mkdir()
            cpu, wall = time.process_time(), time.perf_counter()
            record = {
                "result": make(folder),
                "cpu_seconds": round(time.process_time() - cpu, 1),
                "wall_seconds": round(time.perf_counter() - wall, 1),
            }
            (folder / RECORD).write_bytes(to_json(record, fallback=lambda array: array.tolist()))

        folder = cached_folder(self.root / name, key, fill, expire=False)
        keep_only(folder.parent, [key])
        return _read(name, folder)


def _read(name: str, folder: Path) -> CachedResult:
    return CachedResult(name, folder, **json.loads((folder / RECORD).read_bytes()))
