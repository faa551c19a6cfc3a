"""MLflow tracking, through a client of our own so that no global state is touched."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
from botocore.exceptions import BotoCoreError
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT, MLFLOW_EXPERIMENT_KIND
from sqlalchemy.exc import DatabaseError

from nesydrop.errors import NesyDropError
from nesydrop.services.mlflow.database import ARTIFACTS, prepare_database
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Store


class Tracking:
    """A connection to MLflow's database or server."""

    def __init__(self, uri: str, store: Store, embedded: Path, site: str) -> None:
        """`uri` may name `embedded`, the workspace's own database. A browser finds MLflow at `site`."""
        self.uri, self._store, self._embedded, self._site = uri, store, embedded, site
        self.has_server = uri.startswith(("http://", "https://"))

    @cached_property
    def client(self) -> MlflowClient:
        # MLflow's own seven retries take four minutes to report an outage.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        for name in ("mlflow", "alembic"):
            logging.getLogger(name).setLevel(logging.WARNING)
        with self.plain_errors():
            if self.uri == f"sqlite:///{self._embedded}":
                prepare_database(self._embedded, self._store)
            return MlflowClient(self.uri, self.uri)

    @contextmanager
    def run(
        self, job: str, *, name: str, params: Mapping[str, Any], tags: Mapping[str, str] | None = None
    ) -> Iterator["Run"]:
        """One run in the experiment `nesydrop-<job>`. Nested `params` get dotted names."""
        with self.plain_errors():
            experiment = self._experiment_id(f"nesydrop-{job}")
            info = self.client.create_run(experiment, tags=dict(tags or {}), run_name=name).info
            flat = pd.json_normalize(dict(params)).to_dict("records")[0]
            self.client.log_batch(info.run_id, params=[Param(key, str(value)) for key, value in flat.items()])
            url = self.url(f"experiments/{experiment}/runs/{info.run_id}?workflowType=machine_learning")
            try:
                yield Run(self.client, info.run_id, url, info.artifact_uri)
            except BaseException:
                with suppress(MlflowException):
                    self.client.set_terminated(info.run_id, "FAILED")
                raise
            self.client.set_terminated(info.run_id)

    def url(self, page: str) -> str:
        return f"{_without_passwords(self._site).rstrip('/')}/#/{page}"

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """The cause is not chained, because its text can hold the address's password."""
        try:
            yield
        except (MlflowException, DatabaseError, BotoCoreError) as error:
            where, cause = _without_passwords(self.uri), _without_passwords(str(error))
            if isinstance(error, MlflowException) and error.get_http_status_code() < 500:
                raise NesyDropError(f"MLflow at {where} refused a request: {cause}") from None
            raise ServiceDown(
                f"MLflow at {where} did not answer. Run again once it is back. {cause}"
            ) from None

    def _experiment_id(self, name: str) -> str:
        if not (experiment := self.client.get_experiment_by_name(name)):
            with unless_it_exists():
                location = None if self.has_server else self._store.url(f"{ARTIFACTS}/{name}")
                self.client.create_experiment(name, location)
            experiment = self.client.get_experiment_by_name(name)
        if not experiment or experiment.lifecycle_stage != "active":
            raise NesyDropError(
                f"The MLflow experiment {name} was deleted. Run `mlflow experiments restore`."
            )
        # Without this, the UI opens an experiment in its view for language models.
        self.client.set_experiment_tag(
            experiment.experiment_id, MLFLOW_EXPERIMENT_KIND, "custom_model_development"
        )
        return experiment.experiment_id


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str
    url: str
    artifact_uri: str

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        self.log_curves(pd.DataFrame([{**metrics, "step": step}]))

    def log_curves(self, curves: pd.DataFrame) -> None:
        """`curves` has `step`, and a column for each metric."""
        now = int(time.time() * 1000)
        points = curves.melt("step", var_name="name").dropna().itertuples()
        self.client.log_batch(self.id, [Metric(p.name, float(p.value), now, int(p.step)) for p in points])

    def log_dataset(self, version: str, url: str) -> None:
        source = Dataset("tables", version, urlsplit(url).scheme or "local", json.dumps({"uri": url}))
        self.client.log_inputs(self.id, [DatasetInput(source, [InputTag(MLFLOW_DATASET_CONTEXT, "train")])])

    def log_folder(self, folder: Path, name: str) -> None:
        self.client.log_artifacts(self.id, str(folder), name)


@contextmanager
def unless_it_exists() -> Iterator[None]:
    """Another worker may have made the same thing a moment ago."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
