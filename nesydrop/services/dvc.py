"""Data versions, tracked by DVC. Its remote holds each file once, however many versions share it."""

import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import md5
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import yaml

from nesydrop.cache import cached_folder
from nesydrop.errors import NesyDropError
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Store
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)

REMOTE = "dvc"
POINTERS = "data/versions"
TABLES = "tables"


class VersionDamaged(NesyDropError):
    """The remote answers, and lacks some of a version's files."""


class DataVersions:
    """The stored data versions. One exists once its .dvc file is in the store, which is written last."""

    def __init__(self, store: Store, cache: Path, scratch: Path) -> None:
        self._store, self._cache, self._scratch = store, cache, scratch
        self._opened: dict[str, Dataset] = {}

    def push(self, dataset: Dataset) -> None:
        """Store `dataset`, or whatever of it the remote has lost, and move its folder into the cache."""
        kept = cached_folder(self._cache, dataset.version, lambda folder: shutil.move(dataset.root, folder))
        with self._project() as project:
            if pointer := self._store.read(_pointer(dataset.version)):
                if project.is_whole(pointer):
                    return
                project.remove({_listing(pointer)})  # DVC takes a listing's presence for its files'.
            tables = shutil.copytree(kept, project.root / TABLES)
            self._store.write(_pointer(dataset.version), project.push(tables))

    def open(self, version: str) -> Dataset:
        """The cache is checked and the index parsed once, and not again for each cohort."""
        if version not in self._opened or not self._opened[version].root.exists():
            root = cached_folder(self._cache, version, lambda folder: self._fetch(version, folder))
            self._opened[version] = Dataset(root)
        os.utime(self._opened[version].root)  # The cache keeps what is in use.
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
        pointers = {version: self._read_pointer(version) for version in {*self.stored(), *versions}}
        with self._project() as project:
            doomed = project.objects(*map(pointers.pop, set(versions)))
            project.remove(doomed - project.objects(*pointers.values()))
        for version in versions:
            self._store.remove([_pointer(version)])
            shutil.rmtree(self._cache / version, ignore_errors=True)

    def each(self) -> Iterator[Dataset]:
        """Every version that can be read, oldest first, each until the next is asked for."""
        with self._project() as project:
            yield from self._checked_out(project)

    def rewrite(self, change: Callable[[Dataset], bool]) -> int:
        """Store again each version that `change` alters, and count them.

        Then every object goes that no readable version uses, with any that a killed push left.
        """
        with self._project() as project:
            before, pointers, count = project.all_objects(), [], 0
            for dataset in self._checked_out(project):
                if change(dataset):
                    self._store.write(_pointer(dataset.version), project.push(dataset.root))
                    count += 1
                pointers.append(self._read_pointer(dataset.version))
            project.remove(before - project.objects(*pointers))
        return count

    def _checked_out(self, project: "_Project") -> Iterator[Dataset]:
        """One project serves them all, so a file that they share is fetched once."""
        for version, _ in sorted(self.stored().items(), key=lambda item: item[1]):
            try:
                folder = self._pull(project, version)
            except VersionDamaged as damage:
                log.warning("%s", damage)
            else:
                yield Dataset(folder)
                shutil.rmtree(folder.parent)

    def _fetch(self, version: str, folder: Path) -> None:
        with self._project() as project:
            shutil.copytree(self._pull(project, version), folder, copy_function=shutil.copyfile)

    def _read_pointer(self, version: str) -> bytes:
        if (pointer := self._store.read(_pointer(version))) is None:
            raise NesyDropError(f"{self._store.url()} has no data version {version}. It may have expired.")
        return pointer

    def _pull(self, project: "_Project", version: str) -> Path:
        from dvc.exceptions import DvcException
        from dvc_objects.errors import ObjectFormatError

        pointer = self._read_pointer(version)
        try:
            return project.pull(pointer)
        except (DvcException, ObjectFormatError) as error:
            project.remove_damaged({_listing(pointer)})
            project.remove_damaged(project.objects(pointer))
            if project.is_whole(pointer):
                raise
            raise VersionDamaged(
                f"The DVC remote {self._store.url(REMOTE)} has lost files of data version {version}. "
                "Ingest its drop again, or restore the store. Tonight's drop does not need it."
            ) from error

    @contextmanager
    def _project(self) -> Iterator["_Project"]:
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
                with Repo(
                    str(root),
                    config={"core": core, "cache": {"type": "hardlink,copy"}, "remote": {"store": remote}},
                ) as repo:
                    yield _Project(repo, root)
            except (DvcException, BotoCoreError, ConnectionError) as error:
                raise ServiceDown(f"The DVC remote {remote['url']} could not be used: {error}") from error


@dataclass(frozen=True)
class _Project:
    """DVC's operations on pointers, which are the contents of .dvc files."""

    repo: Any
    root: Path

    def push(self, folder: Path) -> bytes:
        """`folder` is in the project."""
        self.repo.add(str(folder))
        self.repo.push(str(pointer := folder.with_suffix(".dvc")))
        return pointer.read_bytes()

    def pull(self, pointer: bytes) -> Path:
        """Its files are links to the project's cache, and are read-only."""
        self.repo.pull(target := self._target(pointer))
        return Path(target).with_name(TABLES)

    def all_objects(self) -> set[str]:
        return set(self._remote.all())

    def objects(self, *pointers: bytes) -> set[str]:
        """The hashes of their listings, and of the files that those name."""
        used = self.repo.used_objs(list(map(self._target, pointers)), force=True) if pointers else {}
        return {*map(_listing, pointers), *(found.value for group in used.values() for found in group)}

    def is_whole(self, pointer: bytes) -> bool:
        return (objects := self.objects(pointer)) == set(self._remote.oids_exist(objects))

    def remove(self, objects: set[str]) -> None:
        """Listings go last, so that a second attempt still finds the files that they name."""
        for found in sorted(self._remote.oids_exist(objects), key=lambda name: name.endswith(".dir")):
            self._remote.delete(found)

    def remove_damaged(self, objects: set[str]) -> None:
        """A push passes over an object that is there, so only a missing one is ever repaired."""
        remote = self._remote
        for found in set(remote.oids_exist(objects)):
            content = remote.fs.read_bytes(remote.oid_to_path(found))
            if md5(content, usedforsecurity=False).hexdigest() != found.removesuffix(".dir"):
                remote.delete(found)

    @cached_property
    def _remote(self) -> Any:
        return self.repo.cloud.get_remote_odb()

    def _target(self, pointer: bytes) -> str:
        (path := Path(mkdtemp(dir=self.root), f"{TABLES}.dvc")).write_bytes(pointer)
        return str(path)


def _listing(pointer: bytes) -> str:
    return yaml.safe_load(pointer)["outs"][0]["md5"]


def _pointer(version: str) -> str:
    return f"{POINTERS}/{version}.dvc"
