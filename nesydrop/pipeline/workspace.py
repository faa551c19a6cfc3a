"""A workspace: a folder of settings, and the services that the environment points it at."""

import getpass
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import quote
from zoneinfo import ZoneInfo

from filelock import FileLock

from nesydrop.errors import NesyDropError
from nesydrop.services.erasures import ErasedPeople
from nesydrop.services.store import Store, open_store
from nesydrop.settings import Settings
from nesydrop.shipped import PARAMS, lay_out, shipped_suites

if TYPE_CHECKING:
    from nesydrop.services.dvc import DataVersions
    from nesydrop.services.mlflow.registry import Registry
    from nesydrop.services.mlflow.tracking import Tracking

When = date | str | None


class NoWorkspace(NesyDropError):
    """No params.yaml was found."""


@dataclass(frozen=True)
class Workspace:
    """Each service is imported and connected on first use, so opening a workspace costs nothing."""

    root: Path
    settings: Settings
    signed_in: str | None = None
    """The Airflow user on whose behalf it is used."""

    @classmethod
    def open(cls, folder: Path | str | None = None) -> "Workspace":
        """The workspace in `folder`, else in NESYDROP_WORKSPACE, else at or above the current folder."""
        named = folder or os.environ.get("NESYDROP_WORKSPACE")
        places = [Path(named).resolve()] if named else [Path.cwd(), *Path.cwd().parents]
        for root in places:
            if (root / PARAMS).is_file():
                return cls(root, Settings.read(root / PARAMS))
        raise NoWorkspace(
            f"{places[0]} is not a workspace: it has no {PARAMS}. Make one with `nesydrop init DIR`."
        )

    def used_by(self, signed_in: str | None) -> "Workspace":
        return replace(self, signed_in=signed_in)

    @property
    def user(self) -> str:
        """Who the audit log names."""
        if self.signed_in:
            return f"{self.signed_in} in Airflow"
        return f"{os.environ.get('SUDO_USER') or getpass.getuser()}@{platform.node()}"

    def as_of(self, when: When = None) -> date:
        """`when` as a date. By default, the last complete day."""
        if when is None or when == "yesterday":
            return self.as_of_at(datetime.now(UTC))
        try:
            day = date.fromisoformat(str(when))
        except ValueError:
            raise NesyDropError(f"Expected an as-of date such as 2014-11-26, got {when!r}.") from None
        if day > self.today:
            raise NesyDropError(f"The as-of date {day} is in the future: today is {self.today}.")
        return day

    @property
    def today(self) -> date:
        return self.as_of() + timedelta(days=1)

    def as_of_at(self, moment: datetime) -> date:
        """The last day that was complete at `moment`."""
        return moment.astimezone(ZoneInfo(self.settings.operations.time_zone)).date() - timedelta(days=1)

    @property
    def suites(self) -> Path:
        own = self.root / "expectations"
        return own if own.is_dir() else shipped_suites()

    @cached_property
    def state(self) -> Path:
        """Caches, and the embedded services. It holds student data, so only its owner may enter."""
        folder = self.root / ".nesydrop"
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        return folder

    def cache(self, name: str) -> Path:
        folder = self._caches / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def _caches(self) -> Path:
        return self.empty_stale_cache()

    def empty_stale_cache(self) -> Path:
        """Whatever this worker cached before the last erasure goes, but for models."""
        caches, epoch = self.state / "cache", self.erased.epoch
        with FileLock(self.state / "cache.lock"):
            if epoch and not (emptied := caches / f"after-{epoch}").exists():
                for folder in set(caches.glob("*/")) - {caches / "models"}:
                    shutil.rmtree(folder)
                    folder.mkdir()
                caches.mkdir(exist_ok=True)
                emptied.touch()
        return caches

    @property
    def erased(self) -> ErasedPeople:
        return ErasedPeople.read(self.store)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        from nesydrop.cache import clear_abandoned

        clear_abandoned(self.cache("scratch"))
        with TemporaryDirectory(dir=self.cache("scratch")) as folder:
            yield Path(folder)

    @cached_property
    def store(self) -> Store:
        return open_store(os.environ.get("NESYDROP_STORE") or str(self.state / "store"), self.root)

    def link(self, key: str) -> str:
        """Where a person finds an object of the store."""
        site = os.environ.get("NESYDROP_STORE_URL")
        return f"{site.rstrip('/')}/{quote(key)}" if site else self.store.url(key)

    @cached_property
    def versions(self) -> "DataVersions":
        from nesydrop.services.dvc import DataVersions

        return DataVersions(self.store, self.cache("data"), self.cache("scratch"))

    @property
    def tracking_uri(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{self.state / 'mlflow.db'}"

    @cached_property
    def tracking(self) -> "Tracking":
        from nesydrop.services.mlflow.tracking import Tracking

        if self.tracking_uri.startswith("http"):
            site = self.tracking_uri
        else:
            site = (
                self.mlflow_address.read_text() if self.mlflow_address.exists() else "http://127.0.0.1:5000"
            )
        site = os.environ.get("NESYDROP_MLFLOW_URL") or site
        return Tracking(self.tracking_uri, self.store, self.state / "mlflow.db", site)

    @property
    def mlflow_address(self) -> Path:
        """The file in which `nesydrop services` notes where it serves MLflow."""
        return self.state / "mlflow-address"

    @cached_property
    def registry(self) -> "Registry":
        from nesydrop.services.mlflow.registry import Registry

        return Registry(lambda: self.tracking, self.store, self.cache("models"))


def init_workspace(folder: Path) -> Workspace:
    """Lay out a workspace. A file that is already there is kept."""
    lay_out(folder)
    return Workspace.open(folder)
