"""A challenger: one training, from graphs to a registered version with its held-out metrics and card."""

from datetime import date
from pathlib import Path

import pandas as pd

from nesydrop.cache import cached_folder, checksums, content_hash
from nesydrop.evaluation.metrics import accuracy_by_day
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model.serialization import load_model, save_model
from nesydrop.model.training import train_on_courses
from nesydrop.pipeline.workspace import PARAMS, Workspace
from nesydrop.reports.models import Provenance, write_model_card
from nesydrop.services.mlflow.registry import ModelVersion, Origin
from nesydrop.services.mlflow.tracking import Run
from nesydrop.services.pyfunc import save_pyfunc
from nesydrop.settings.params_text import params_text
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


def held_out_rows(workspace: Workspace, model_folder: Path, origin: Origin, share: float) -> pd.DataFrame:
    """A model's scores of the held-out `share` of people, in the newest of `origin`'s cohorts."""
    dataset, settings = workspace.versions.open(origin.data_version), workspace.settings.promotion
    courses = sorted(map(dataset.course, origin.cohorts), key=lambda course: course.end)[-settings.cohorts :]

    def score(folder: Path) -> None:
        rows = score_finished(load_model(model_folder), dataset, courses, settings.days)
        folder.mkdir()
        (rows[(rows.holdout_hash < share) & rows.dropout.notna()] if len(rows) else rows).to_parquet(
            folder / "rows"
        )

    name = content_hash(checksums(model_folder), dataset.version, courses, settings.days, share)
    return pd.read_parquet(cached_folder(workspace.cache("held_out"), name, score) / "rows")


def make_challenger(
    workspace: Workspace, dataset: Dataset, courses: tuple[Course, ...], as_of: date, training_key: str
) -> ModelVersion:
    settings, share = workspace.settings, workspace.settings.model.holdout_share
    params = settings.model_dump(mode="json", include={"cohorts", "model"})
    params |= {"as_of": as_of.isoformat(), "data_version": dataset.version}
    with (
        workspace.tracking.run("training", name=f"as of {as_of}", params=params) as run,
        workspace.scratch() as scratch,
    ):
        run.log_dataset(dataset.version, workspace.versions.url(dataset.version))
        training = train_on_courses(dataset, courses, as_of, settings, workspace.cache("graphs"))
        run.log_curves(training.curves)
        run.log_metrics({"snapshots": training.snapshots})
        run.client.set_tag(run.id, "device", str(training.model.device))
        save_model(training.model, model_folder := scratch / "network")
        origin = Origin(
            data_version=dataset.version,
            as_of=as_of,
            cohorts=tuple(course.name for course in courses),
            outcomes_through=max(course.end for course in courses),
            holdout_share=share,
            training_key=training_key,
            checksum=content_hash(checksums(model_folder)),
            run_url=run.url,
        )
        rows = held_out_rows(workspace, model_folder, origin, share)
        _log_accuracy(run, rows)
        run.client.log_text(run.id, params_text(settings), PARAMS)
        save_pyfunc(model_folder, scratch / "pyfunc", workspace.suites, settings, origin.outcomes_through)
        return workspace.registry.register(run, scratch / "pyfunc", origin)


def publish_card(workspace: Workspace, version: ModelVersion, prefix: str) -> None:
    """To the version's MLflow run, and to the store."""
    registry, dataset = workspace.registry, workspace.versions.open(version.data_version)
    rows = held_out_rows(workspace, registry.folder(version), version, version.holdout_share)
    courses = tuple(map(dataset.course, version.cohorts))
    provenance = Provenance(
        str(version.number), dataset.version, version.as_of, courses, version.holdout_share
    )
    with workspace.scratch() as card:
        write_model_card(card, registry.load(version), rows, provenance)
        registry.attach(version, card, "card")
        workspace.store.upload(card, prefix)


def _log_accuracy(run: Run, rows: pd.DataFrame) -> None:
    """`held_out_<figure>` is the mean over the days, and `<figure>_by_day` has the day as its step."""
    if len(rows):
        table = accuracy_by_day(rows)
        run.log_metrics(table.loc["mean"].add_prefix("held_out_").to_dict())
        run.log_curves(table.drop("mean").add_suffix("_by_day").reset_index(names="step"))
