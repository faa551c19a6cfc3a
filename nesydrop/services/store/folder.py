"""The store on a local or mounted folder."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from nesydrop.cache import clear_abandoned
from nesydrop.services.store.base import Entry, Store

STAGING = ".staging"


class FolderStore(Store):
    """Files are written under .staging and renamed into place."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def url(self, key: str = "") -> str:
        return str(self.root / key)

    def read(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, key: str, content: bytes) -> None:
        staged = self._staging() / uuid4().hex
        _write_durably(staged, content)
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        staged.replace(self.root / key)

    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        with FileLock(self._staging() / "lock"):
            if (content := change(self.read(key))) is not None:
                self.write(key, content)

    def folders(self, prefix: str) -> list[str]:
        return sorted(path.name for path in (self.root / prefix).glob("*/") if path.name != STAGING)

    def upload(self, folder: Path, prefix: str) -> None:
        clear_abandoned(self._staging())
        staged, target = self._staging() / uuid4().hex, self.root / prefix
        shutil.copytree(
            folder, staged, copy_function=lambda old, new: _write_durably(Path(new), Path(old).read_bytes())
        )
        staged.chmod(staged.parent.stat().st_mode)  # copytree took the private mode of a temporary folder.
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.rename(target)
        except OSError:  # The prefix is there already.
            for entry in FolderStore(staged).list():
                (target / entry.key).parent.mkdir(parents=True, exist_ok=True)
                (staged / entry.key).replace(target / entry.key)
            shutil.rmtree(staged)

    def fetch(self, key: str, path: Path) -> None:
        shutil.copyfile(self.root / key, path)

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.root / key).unlink(missing_ok=True)
            with suppress(OSError):
                for folder in Path(key).parents[:-1]:
                    (self.root / folder).rmdir()

    def list(self, prefix: str = "") -> list[Entry]:
        entries = []
        for path in (self.root / prefix).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file() and not path.is_relative_to(self.root / STAGING):
                    entries.append(Entry.of_file(path, self.root))
        return sorted(entries)

    def discard_unfinished(self) -> None:
        for path in set(self._staging().iterdir()) - {self._staging() / "lock"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def _staging(self) -> Path:
        (self.root / STAGING).mkdir(parents=True, exist_ok=True)
        return self.root / STAGING


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
