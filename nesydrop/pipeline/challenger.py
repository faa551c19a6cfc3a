"""A challenger: one training, from graphs to a registered version with its metrics, verdict and card."""

import logging
from datetime import date
from importlib import metadata
from pathlib import Path

import pandas as pd

from nesydrop.cache import cached_folder, checksums, content_hash
from nesydrop.evaluation.gate import judged_courses, run_checks, score_held_out
from nesydrop.evaluation.metrics import accuracy_by_day, by_name, paired, sample_figures
from nesydrop.model.serialization import load_model, save_model
from nesydrop.model.starter import LAST_OUTCOME, has_starter, load_starter, starter_key
from nesydrop.model.training import train_on_courses
from nesydrop.pipeline.impact import without_help
from nesydrop.pipeline.workspace import PARAMS, Workspace
from nesydrop.reports.models import GateRecord, Provenance, write_model_card
from nesydrop.services.mlflow.registry import CARDS, ModelVersion, Origin
from nesydrop.services.mlflow.tracking import Run
from nesydrop.services.pyfunc import save_pyfunc
from nesydrop.shipped import params_text
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)

STARTER_SERVES = (
    "It is the starter, trained on OULAD, and serves until a model of your own passes the gate against it. "
    "Go by its order of students, not its percentages."
)
OWN_MODEL_SERVES = (
    "It is the starter, and a model of your own serves. To return to it: `nesydrop rollback --to {}`."
)


def held_out_rows(workspace: Workspace, model_folder: Path, origin: Origin, share: float) -> pd.DataFrame:
    """A model's scores of the held-out `share` of people, in the newest of `origin`'s cohorts."""
    dataset = without_help(workspace, workspace.versions.open(origin.data_version), origin.as_of)
    settings = workspace.settings.promotion
    courses = judged_courses(dataset, origin.cohorts, share, settings)

    def score(folder: Path) -> None:
        rows = score_held_out(load_model(model_folder), dataset, courses, share, settings)
        folder.mkdir()
        rows.to_parquet(folder / "rows")

    outcomes = dataset.version, [dataset.fingerprint(course.name) for course in courses]
    name = content_hash(
        checksums(model_folder), outcomes, courses, settings.days, share, metadata.version("nesydrop")
    )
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
        unhelped = without_help(workspace, dataset, as_of)
        training = train_on_courses(unhelped, courses, as_of, settings, workspace.cache("graphs"))
        if training.model.starter:
            log.info(
                "The starter stands in, with its own rules and thresholds, until a model of yours passes."
            )
        run.log_curves(training.curves)
        run.log_metrics({"snapshots": training.snapshots})
        run.client.set_tag(run.id, "device", str(training.model.device))
        save_model(training.model, model_folder := scratch / "network")
        origin = Origin(
            data_version=dataset.version,
            as_of=as_of,
            cohorts=tuple(course.name for course in courses),
            outcomes_through=max((course.end for course in courses), default=LAST_OUTCOME),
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


def register_starter(workspace: Workspace, dataset: Dataset, as_of: date) -> ModelVersion:
    """The starter as a version, so that it is served, reproduced and rolled back to like any other."""
    key = starter_key(workspace.settings)
    known = [version for version in workspace.registry.versions() if version.training_key == key]
    return known[-1] if known else make_challenger(workspace, dataset, (), as_of, key)


def judge(workspace: Workspace, version: ModelVersion, champion: ModelVersion | None) -> GateRecord:
    """The gate's checks against the institution's own `champion` or, without one, against the starter."""
    if version.is_starter:
        reason = OWN_MODEL_SERVES.format(version.number) if champion else STARTER_SERVES
        return GateRecord(not champion, (reason,), "", {})
    share = min(version.holdout_share, (champion or version).holdout_share)
    rows = held_out_rows(workspace, workspace.registry.folder(version), version, share)
    theirs: pd.DataFrame | None
    if champion:
        rival = f"the champion, version {champion.number}"
        theirs = held_out_rows(workspace, workspace.registry.folder(champion), version, share)
    else:
        theirs = _starter_rows(workspace, version, share)
        rival = "" if theirs is None else "the starter"
    checks = run_checks(rows, theirs, workspace.settings.promotion)
    passed = all(check.passed for check in checks)
    reasons = tuple(check.reason for check in checks if check.passed == passed)
    both = zip(("challenger", "rival"), paired(rows, theirs), strict=True) if rival and len(rows) else ()
    return GateRecord(passed, reasons, rival, {name: by_name(sample_figures(one)[-1]) for name, one in both})


def _starter_rows(workspace: Workspace, origin: Origin, share: float) -> pd.DataFrame | None:
    """The starter's `held_out_rows`, unless `origin`'s cohorts are too old for it."""
    dataset = workspace.versions.open(origin.data_version)
    if not has_starter(workspace.settings, origin.as_of, map(dataset.course, origin.cohorts)):
        return None
    with workspace.scratch() as scratch:
        save_model(load_starter(workspace.settings), scratch)
        return held_out_rows(workspace, scratch, origin, share)


def publish_card(workspace: Workspace, version: ModelVersion, gate: GateRecord | None = None) -> None:
    """To the version's MLflow run, and to the store."""
    registry, dataset = workspace.registry, workspace.versions.open(version.data_version)
    rows = held_out_rows(workspace, registry.folder(version), version, version.holdout_share)
    courses = tuple(map(dataset.course, version.cohorts))
    provenance = Provenance(
        str(version.number), dataset.version, version.as_of, courses, version.holdout_share
    )
    with workspace.scratch() as card:
        write_model_card(card, registry.load(version), rows, provenance, gate)
        registry.attach(version, card, "card")
        workspace.store.upload(card, f"{CARDS}/{version.number}")


def _log_accuracy(run: Run, rows: pd.DataFrame) -> None:
    """`held_out_<figure>` is the mean over the days, and `<figure>_by_day` has the day as its step."""
    if len(rows):
        table = accuracy_by_day(rows)
        run.log_metrics(table.loc["mean"].add_prefix("held_out_").to_dict())
        run.log_curves(table.drop("mean").add_suffix("_by_day").reset_index(names="step"))
