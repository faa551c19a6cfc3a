"""Finished pieces of work on disk, from which an interrupted study resumes."""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

FORMAT = 1
RECORD = "piece.json"

Result = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Piece:
    name: str
    key: str
    """A digest of all that the piece was made from."""
    folder: Path
    result: Result
    cpu_seconds: float
    wall_seconds: float


def key_of(*inputs: Any) -> str:
    return hashlib.sha256(to_json([FORMAT, *inputs])).hexdigest()[:16]


class Pieces:
    """A folder for each piece. Its record is written last, so half a piece is never taken for a whole one."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find(self, name: str, key: str) -> Piece | None:
        """The piece, if it was finished and made from the same inputs."""
        path = self.root / name / RECORD
        record = json.loads(path.read_bytes()) if path.exists() else {}
        return Piece(name, folder=path.parent, **record) if record.get("key") == key else None

    def get(self, name: str, key: str, make: Callable[[Path], Result]) -> Piece:
        """`make` is called only if the piece is not there. It may leave files in the folder it is given."""
        if piece := self.find(name, key):
            return piece
        log.info("Working on %s", name)
        folder = self.root / name
        (folder / RECORD).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        cpu, wall = time.process_time(), time.perf_counter()
        record = {
            "key": key,
            "result": make(folder),
            "cpu_seconds": round(time.process_time() - cpu, 1),
            "wall_seconds": round(time.perf_counter() - wall, 1),
        }
        partial = folder / f"{RECORD}.partial"
        partial.write_bytes(to_json(record, fallback=lambda array: array.tolist()))
        partial.replace(folder / RECORD)
        return self.get(name, key, make)
