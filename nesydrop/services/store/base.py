"""The interface of the object store, and its JSON records."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nesydrop.errors import NesyDropError

FORMAT = 1
MANIFEST = "manifest.json"
THREADS = 8

Record = dict[str, Any]


@dataclass(frozen=True, order=True)
class Entry:
    key: str
    size: int
    modified: datetime

    @classmethod
    def of_file(cls, path: Path, root: Path) -> "Entry":
        stat = path.stat()
        return cls(
            path.relative_to(root).as_posix(), stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC)
        )


class Store(ABC):
    """Keys are paths with forward slashes, and a prefix is a whole folder. Each write is all or nothing."""

    @abstractmethod
    def url(self, key: str = "") -> str: ...

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def write(self, key: str, content: bytes) -> None: ...

    @abstractmethod
    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        """Replace an object by `change` of it, losing no concurrent update. None leaves it as it is."""

    @abstractmethod
    def folders(self, prefix: str) -> list[str]:
        """The names directly under `prefix` that hold objects, sorted."""

    @abstractmethod
    def upload(self, folder: Path, prefix: str) -> None:
        """Copy a folder's files. A reader who sees its manifest.json sees all of them."""

    @abstractmethod
    def fetch(self, key: str, path: Path) -> None: ...

    @abstractmethod
    def remove(self, keys: Iterable[str]) -> None: ...

    @abstractmethod
    def list(self, prefix: str = "") -> list[Entry]:
        """Every object under `prefix`, sorted by key."""

    def download(self, prefix: str, folder: Path, wanted: Callable[[str], bool] = lambda _: True) -> None:
        def copy(key: str) -> None:
            path = folder / key.removeprefix(prefix).lstrip("/")
            if not path.resolve().is_relative_to(folder.resolve()):
                raise NesyDropError(f"{self.url(key)} has a name that leads outside its folder. Rename it.")
            path.parent.mkdir(parents=True, exist_ok=True)
            self.fetch(key, path)

        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(copy, [entry.key for entry in self.list(prefix) if wanted(entry.key)]))

    def delete(self, prefix: str) -> None:
        """Manifests go first, so that an interrupted deletion leaves nothing that looks complete."""
        keys = [entry.key for entry in self.list(prefix)]
        self.remove(key for key in keys if key.endswith(MANIFEST))
        self.remove(key for key in keys if not key.endswith(MANIFEST))

    def discard_unfinished(self) -> None:  # noqa: B027
        """Remove whatever killed writes have left outside the listing."""

    def read_json(self, key: str) -> Record | None:
        return self._decode(key, self.read(key))

    def write_json(self, key: str, record: Record) -> None:
        self.write(key, encode_record(record))

    def update_json(self, key: str, change: Callable[[Record | None], Record | None]) -> None:
        def change_bytes(content: bytes | None) -> bytes | None:
            changed = change(self._decode(key, content))
            return None if changed is None else encode_record(changed)

        self.update(key, change_bytes)

    def _decode(self, key: str, content: bytes | None) -> Record | None:
        if content is None:
            return None
        try:
            record = json.loads(content)
        except ValueError as error:
            raise NesyDropError(f"{self.url(key)} is damaged ({error}). Restore it from a backup.") from error
        if (found := record.pop("format", None)) != FORMAT:
            raise NesyDropError(f"{self.url(key)} has format {found}, and this release reads {FORMAT}.")
        return record


def encode_record(record: Record) -> bytes:
    return json.dumps({"format": FORMAT, **record}, indent=1).encode() + b"\n"
