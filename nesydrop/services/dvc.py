"""Data versions, tracked by DVC. Its remote holds each file once, however many versions share it."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nesydrop.cache import cached_folder
from nesydrop.errors import NesyDropError
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Store
from nesydrop.tables.dataset import Dataset

REMOTE = "dvc"
POINTERS = "data/versions"
TABLES = "tables"


class DataVersions:
    """A version exists once its .dvc file is in the store, which is written after all that it names."""

    def __init__(self, store: Store, cache: Path, scratch: Path) -> None:
        self._store, self._cache, self._scratch = store, cache, scratch
        self._opened: dict[str, Dataset] = {}

    def push(self, dataset: Dataset) -> None:
        """Store `dataset`, and move its folder into this worker's cache."""
        kept = cached_folder(self._cache, dataset.version, lambda folder: shutil.move(dataset.root, folder))
        if self._store.read(_pointer(dataset.version)) is None:
            with self._project() as (repo, root):
                shutil.copytree(kept, root / TABLES)
                repo.add(str(root / TABLES))
                repo.push()
                self._store.write(_pointer(dataset.version), (root / f"{TABLES}.dvc").read_bytes())

    def open(self, version: str) -> Dataset:
        """The index covers every cohort, so it is parsed once and not again for each of them."""
        root = cached_folder(self._cache, version, lambda folder: self._pull(version, folder))
        if version not in self._opened:
            self._opened[version] = Dataset(root)
        return self._opened[version]

    def url(self, version: str) -> str:
        """Of the version's .dvc file."""
        return self._store.url(_pointer(version))

    def stored(self) -> dict[str, datetime]:
        """Each version, and when it was pushed."""
        return {Path(entry.key).stem: entry.modified for entry in self._store.list(POINTERS)}

    def delete(self, versions: Collection[str]) -> None:
        """Remove these versions, and the files that no other version shares.

        `dvc gc` would also remove whatever else a team keeps in the remote, and a push under way.
        """
        if not versions:
            return
        with self._project() as (repo, root):

            def objects(names: Collection[str]) -> set[str]:
                for name in names:
                    (root / name).mkdir()
                    (root / name / f"{TABLES}.dvc").write_bytes(self._read_pointer(name))
                targets = [str(root / name / f"{TABLES}.dvc") for name in names]
                used = repo.used_objs(targets, force=True) if names else {}
                return {found.value for group in used.values() for found in group}

            shared, remote = objects(set(self.stored()) - set(versions)), repo.cloud.get_remote_odb()
            # Listings go last, so that a second attempt still finds the files that they name.
            for oid in sorted(remote.oids_exist(objects(versions) - shared), key=len):
                remote.delete(oid)
        for version in versions:
            self._store.remove([_pointer(version)])
            shutil.rmtree(self._cache / version, ignore_errors=True)

    def _read_pointer(self, version: str) -> bytes:
        if (pointer := self._store.read(_pointer(version))) is None:
            raise NesyDropError(f"{self._store.url()} has no data version {version}. It may have expired.")
        return pointer

    def _pull(self, version: str, folder: Path) -> None:
        pointer = self._read_pointer(version)
        with self._project() as (repo, root):
            (root / f"{TABLES}.dvc").write_bytes(pointer)
            repo.pull()
            shutil.move(root / TABLES, folder)

    @contextmanager
    def _project(self) -> Iterator[tuple[Any, Path]]:
        """A throwaway DVC project, so that a killed task leaves no lock and two tasks share none."""
        from botocore.exceptions import BotoCoreError
        from dvc.exceptions import DvcException
        from dvc.repo import Repo

        remote = {"url": self._store.url(REMOTE), "verify": True}
        with TemporaryDirectory(dir=self._scratch) as folder:
            root = Path(folder).resolve()
            (root / ".dvc").mkdir()
            core = {"no_scm": True, "remote": "store", "site_cache_dir": str(root / ".dvc" / "site")}
            try:
                with Repo(str(root), config={"core": core, "remote": {"store": remote}}) as repo:
                    yield repo, root
            except (DvcException, BotoCoreError, ConnectionError) as error:
                raise ServiceDown(f"The DVC remote {remote['url']} could not be used: {error}") from error


def _pointer(version: str) -> str:
    return f"{POINTERS}/{version}.dvc"
