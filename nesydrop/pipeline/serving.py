"""Which model may score a night. None may have learned from outcomes that came after it."""

import logging
from datetime import date

from nesydrop.cohorts.outcomes import finished_courses
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.model_version import ModelVersion, Standing
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)


class NoChampion(NesyDropError):
    """No model has been cleared to score this night."""


def serving_version(workspace: Workspace, as_of: date, dataset: Dataset) -> ModelVersion:
    """The champion or, in a backfill from before its outcomes were known, the best-informed earlier model."""
    champion, serving = workspace.registry.champion(), find_serving(workspace, as_of, dataset)
    if not champion:
        versions = workspace.registry.versions()
        raise NoChampion(f"There is no champion yet. {_next_step(versions[-1] if versions else None, as_of)}")
    hindsight = f"The champion, version {champion.number}, learned from outcomes not yet known on {as_of}"
    if not serving:
        raise NoChampion(f"{hindsight}. {_next_step(None, as_of)} The champion will stay as it is.")
    if serving.number != champion.number:
        log.info("%s, so version %s serves that night.", hindsight, serving.number)
    return serving


def find_serving(workspace: Workspace, as_of: date, dataset: Dataset) -> ModelVersion | None:
    champion = workspace.registry.champion()
    if not champion or has_no_hindsight(champion, as_of, dataset):
        return champion
    cleared = (version for version in workspace.registry.versions() if version.standing is Standing.PROMOTED)
    return max(
        (version for version in cleared if has_no_hindsight(version, as_of, dataset)),
        key=lambda version: (version.outcomes_through, version.promoted_at),
        default=None,
    )


def has_no_hindsight(version: ModelVersion, as_of: date, dataset: Dataset) -> bool:
    """Whether it was trained by then, or only on cohorts that could have been trained on by then."""
    if version.as_of <= as_of:
        return True
    unfinished = {course.name for course in {*dataset.courses} - {*finished_courses(dataset, as_of)}}
    return version.outcomes_through <= as_of and unfinished.isdisjoint(version.cohorts)


def _next_step(newest: ModelVersion | None, as_of: date) -> str:
    if not newest:
        return f"Run `nesydrop train --as-of {as_of}`, then `nesydrop promote`."
    if newest.verdict and not newest.verdict.passed:
        return " ".join([f"The gate refused version {newest.number}.", *newest.verdict.reasons])
    return f"Run `nesydrop promote` to put version {newest.number} through the gate."
