"""One training, from graphs to a registered model version with its metrics and card."""

from datetime import date

import pandas as pd

from nesydrop.evaluation.metrics import accuracy_by_day
from nesydrop.model.saved_form import save_model
from nesydrop.model.training import train_on_courses
from nesydrop.pipeline.held_out import held_out_rows
from nesydrop.pipeline.workspace import PARAMS, Workspace
from nesydrop.reports.model_card import Provenance, write_model_card
from nesydrop.services.digests import checksums, name_for
from nesydrop.services.model_version import ModelVersion, Origin
from nesydrop.services.pyfunc import save_pyfunc
from nesydrop.services.tracking import Run
from nesydrop.settings.params_text import params_text
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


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
        training = train_on_courses(dataset, courses, as_of, settings, workspace.cache("graphs"))
        run.log_curves(training.curves)
        run.log_metrics({"snapshots": training.snapshots})
        run.client.set_tag(run.id, "device", str(training.model.device))
        save_model(training.model, saved_form := scratch / "network")
        origin = Origin(
            data_version=dataset.version,
            as_of=as_of,
            cohorts=tuple(course.name for course in courses),
            outcomes_through=max(course.end for course in courses),
            holdout_share=share,
            training_key=training_key,
            checksum=name_for(checksums(saved_form)),
            run_url=run.url,
        )
        rows = held_out_rows(workspace, saved_form, origin, share)
        _log_accuracy(run, rows)
        run.client.log_text(run.id, params_text(settings), PARAMS)
        save_pyfunc(
            saved_form, scratch / "pyfunc", workspace.suites, settings.tables, origin.outcomes_through
        )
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
