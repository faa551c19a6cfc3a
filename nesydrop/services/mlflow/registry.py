"""The MLflow model registry: model versions, their tags, and the `champion` alias."""

import json
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from nesydrop.cache import cached_folder, checksums, content_hash
from nesydrop.errors import NesyDropError
from nesydrop.services.store import Store

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from nesydrop.model.network import NeSyDrop
    from nesydrop.services.mlflow.tracking import Run, Tracking

log = logging.getLogger(__name__)

FORMAT = "1"
NAME = "nesydrop"
CHAMPION = "champion"
CARDS = "models"
"""The prefix of the store that holds each version's model card."""
PYFUNC = "model"
NETWORK = f"{PYFUNC}/artifacts/network"


class Standing(StrEnum):
    CHALLENGER = "challenger"
    PROMOTED = "promoted"
    """It is the champion, was once, or was cleared to serve backfills."""
    DECLINED = "declined"
    ROLLED_BACK = "rolled_back"


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)
    passed: bool
    against: int | None
    """The version that it had to match. A first model has none."""
    reasons: tuple[str, ...]
    limits: str
    """Names the gate's settings, so that a change to them calls for a new verdict."""


class Origin(BaseModel):
    """What a model was made from."""

    model_config = ConfigDict(frozen=True)
    data_version: str
    as_of: date
    cohorts: tuple[str, ...]
    outcomes_through: date
    """The last day of the last cohort that it learned from."""
    holdout_share: float
    training_key: str
    checksum: str
    run_url: str

    @property
    def is_starter(self) -> bool:
        """Whether it is the shipped model, which learned from none of the institution's cohorts."""
        return not self.cohorts


class ModelVersion(Origin):
    number: int
    run_id: str
    standing: Standing = Standing.CHALLENGER
    verdict: Verdict | None = None
    replaced: int | None = None
    """The champion before it, which a rollback returns to."""
    promoted_at: str = ""

    @property
    def is_rejected(self) -> bool:
        """Whether a person has said no to it."""
        return self.standing in (Standing.DECLINED, Standing.ROLLED_BACK)

    @classmethod
    def from_mlflow(cls, found: Any, tracking: "Tracking") -> "ModelVersion":
        tags = dict(found.tags)
        if tags.get("format") != FORMAT:
            raise NesyDropError(
                f"Model version {found.version} has format {tags.get('format')}, "
                f"and this release reads {FORMAT}."
            )
        tags |= {name: json.loads(tags[name]) for name in ("cohorts", "verdict", "replaced") if name in tags}
        tags["run_url"] = tracking.url(tags["run_url"].partition("/#/")[2])  # MLflow may have moved.
        return cls.model_validate({**tags, "number": found.version, "run_id": found.run_id})


def as_tags(**fields: object) -> dict[str, str]:
    """Text and dates stay readable in MLflow's pages, and the rest is JSON."""
    return {
        name: str(value) if isinstance(value, str | date) else to_json(value).decode()
        for name, value in fields.items()
    }


class Registry:
    """The registered model. A version already in this worker's cache loads without MLflow."""

    def __init__(self, tracking: Callable[[], "Tracking"], store: Store, cache: Path) -> None:
        self._tracking, self._store, self._cache = tracking, store, cache

    def register(self, run: "Run", pyfunc: Path, origin: Origin) -> ModelVersion:
        """The version appears last, with all its tags, so an interrupted training registers nothing."""
        from nesydrop.services.mlflow.tracking import unless_it_exists

        with self._client() as client:
            run.log_folder(pyfunc, PYFUNC)
            with unless_it_exists():
                client.create_registered_model(NAME, description="Risk of failing or withdrawing.")
            source, tags = f"{run.artifact_uri}/{PYFUNC}", as_tags(format=FORMAT, **dict(origin))
            # An MLflow that was lost, or restored from an older backup, would give a number out again.
            used = max((int(name) for name in self._store.folders(CARDS) if name.isdecimal()), default=0)
            known = max((version.number for version in self.versions()), default=0)
            while known < used:
                known = int(client.create_model_version(NAME, source, run.id).version)
                client.delete_model_version(NAME, str(known))
                log.warning("MLflow no longer has version %s, and its number will not be used again.", known)
            found = client.create_model_version(NAME, source, run.id, tags)
            client.update_run(run.id, name=f"version {found.version}")
        return self.version(int(found.version))

    def versions(self) -> list[ModelVersion]:
        """Oldest first. Versions that something else registered under the name are passed over."""
        with self._client() as client:
            found = page = client.search_model_versions(f"name = '{NAME}'")
            while page.token:
                page = client.search_model_versions(f"name = '{NAME}'", page_token=page.token)
                found += page
        ours = (ModelVersion.from_mlflow(it, self._tracking()) for it in found if "training_key" in it.tags)
        return sorted(ours, key=lambda version: version.number)

    def version(self, number: int | None = None) -> ModelVersion:
        """By default, the newest."""
        versions = self.versions()
        if not versions:
            raise NesyDropError("No model has been trained yet. Run `nesydrop train`.")
        if matches := [version for version in versions if number in (None, version.number)]:
            return matches[-1]
        raise NesyDropError(f"There is no model version {number}. The newest is {versions[-1].number}.")

    def champion(self) -> ModelVersion | None:
        with self._client() as client:
            number = self._aliases(client).get(CHAMPION)
        return self.version(int(number)) if number else None

    def set_champion(self, number: int) -> None:
        with self._client() as client:
            client.set_registered_model_alias(NAME, CHAMPION, str(number))

    def tag(self, number: int, **fields: object) -> None:
        with self._client() as client:
            for name, value in as_tags(**fields).items():
                client.set_model_version_tag(NAME, str(number), name, value)

    def metrics(self, version: ModelVersion) -> dict[str, float]:
        with self._client() as client:
            return dict(client.get_run(version.run_id).data.metrics)

    def attach(self, version: ModelVersion, folder: Path, name: str) -> None:
        with self._client() as client:
            client.log_artifacts(version.run_id, str(folder), name)

    def folder(self, version: ModelVersion) -> Path:
        """The serialized network, on this worker."""

        def download(folder: Path) -> None:
            with self._client() as client, TemporaryDirectory(dir=self._cache) as scratch:
                found = Path(client.download_artifacts(version.run_id, NETWORK, scratch))
                if content_hash(checksums(found)) != version.checksum:
                    raise NesyDropError(
                        f"The files of model version {version.number} are damaged or missing."
                    )
                found.rename(folder)

        return cached_folder(self._cache, version.checksum, download)

    def export(self, version: ModelVersion, folder: Path) -> None:
        """Copy the whole MLflow model to `folder`."""
        with self._client() as client, TemporaryDirectory(dir=self._cache) as scratch:
            shutil.copytree(
                client.download_artifacts(version.run_id, PYFUNC, scratch), folder, dirs_exist_ok=True
            )

    def load(self, version: ModelVersion) -> "NeSyDrop":
        from nesydrop.model.serialization import load_model

        return load_model(self.folder(version))

    @contextmanager
    def _client(self) -> Iterator["MlflowClient"]:
        tracking = self._tracking()
        with tracking.plain_errors():
            yield tracking.client

    @staticmethod
    def _aliases(client: "MlflowClient") -> dict[str, str]:
        found = client.search_registered_models(f"name = '{NAME}'")
        return dict(client.get_registered_model(NAME).aliases) if found else {}
