"""Whether there is anything new to learn, and training when there is."""

import logging
from datetime import date
from importlib import metadata
from typing import Literal, TypedDict

from filelock import FileLock

from nesydrop.cache import content_hash
from nesydrop.cohorts.labels import cohort_key, finished_courses, training_fault
from nesydrop.errors import NesyDropError
from nesydrop.model.preset import configured_preset
from nesydrop.model.starter import has_starter, starter_key
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.promotion import current_verdict, find_serving
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.services.mlflow.registry import CARDS, ModelVersion, Standing
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)

NOTHING_FINISHED = (
    "No presentation had ended, with its results in, by {as_of}, so there is nothing to learn from."
)


class TrainingCheck(TypedDict):
    action: Literal["train", "gate", "skip"]
    reason: str
    model_version: int | None


class Trained(TypedDict):
    model_version: int
    trained: bool
    run_url: str
    metrics: dict[str, float]


def check_training(workspace: Workspace, as_of: When, data_version: str | None = None) -> TrainingCheck:
    """Loads neither clicks nor torch, so the nights with nothing to learn cost seconds."""
    day = workspace.as_of(as_of)
    dataset = dataset_for(workspace, day, data_version)
    courses = training_courses(dataset, day)
    serving, champion = find_serving(workspace, day, dataset), workspace.registry.champion()
    if not courses and (not has_starter(workspace.settings, day) or (serving and not serving.is_starter)):
        return {"action": "skip", "reason": NOTHING_FINISHED.format(as_of=day), "model_version": None}
    twin = _twin(workspace, day, _key(workspace, dataset, courses))

    def check(
        action: Literal["train", "gate", "skip"], reason: str, about: ModelVersion | None
    ) -> TrainingCheck:
        return {"action": action, "reason": reason, "model_version": about.number if about else None}

    if serving and twin and serving.training_key == twin.training_key:
        return check("skip", f"Nothing has changed since version {serving.number} was trained.", serving)
    unlearned = [course.name for course in courses if not serving or course.name not in serving.cohorts]
    if serving and champion and day < champion.as_of and (serving == champion or not unlearned):
        return check("skip", f"This is a backfill, which version {serving.number} can score.", serving)
    if not twin and not serving:
        return check("train", "No model can score this night yet.", None)
    # A version trained by hand since the no is a person's second attempt.
    rejected = serving and _rejected_since(workspace, serving, courses)
    if rejected and (not twin or twin.number < rejected.number):
        reason = (
            f"Version {rejected.number} was {rejected.standing.replace('_', ' ')}, "
            "and no later term has finished. To try again before one does, run `nesydrop train`."
        )
        return check("skip", reason, rejected)
    if not twin:
        new = f"{', '.join(unlearned)} finished" if unlearned else "The data, settings or release changed"
        return check("train", f"{new} after version {serving and serving.number} was trained.", None)
    learned = f"Version {twin.number} has the same data and settings, and"
    if twin.is_rejected:
        return check("skip", f"{learned} was {twin.standing.replace('_', ' ')}.", twin)
    if (verdict := current_verdict(workspace, twin, serving)) and not verdict.passed:
        return check("skip", f"{learned} the gate refused it.", twin)
    return check("gate", f"{learned} waits to be promoted.", twin)


def train(workspace: Workspace, as_of: When, data_version: str | None = None, force: bool = False) -> Trained:
    """Train, evaluate and register a challenger, unless one has the same data and settings."""
    day = workspace.as_of(as_of)
    dataset = dataset_for(workspace, day, data_version)
    courses = require_training_courses(dataset, day, workspace.settings)
    key = _key(workspace, dataset, courses)
    # A second run on this machine waits, and then finds the first one's model.
    with FileLock(workspace.state / "training.lock"):
        twin = version = None if force else _twin(workspace, day, key)
        if not version:
            from nesydrop.pipeline.challenger import make_challenger

            if courses:
                log.info("Training on %s cohorts that had finished by %s.", len(courses), day)
            version = make_challenger(workspace, dataset, courses, day, key)
    # The card needs the version's number, so a crash can leave a version without one.
    if not workspace.store.list(card := f"{CARDS}/{version.number}"):
        from nesydrop.pipeline.challenger import publish_card

        publish_card(workspace, version)
        log.info("Model card: %s", workspace.link(f"{card}/model_card.html"))
    metrics = {
        name: value for name, value in workspace.registry.metrics(version).items() if "held_out" in name
    }
    return {
        "model_version": version.number,
        "trained": not twin,
        "run_url": version.run_url,
        "metrics": metrics,
    }


def require_training_courses(dataset: Dataset, as_of: date, settings: Settings) -> tuple[Course, ...]:
    """There may be none where the starter can stand in."""
    if not (courses := training_courses(dataset, as_of)) and not has_starter(settings, as_of):
        raise NesyDropError(
            f"{NOTHING_FINISHED.format(as_of=as_of)} Add a finished presentation to the drop."
        )
    return courses


def training_courses(dataset: Dataset, as_of: date) -> tuple[Course, ...]:
    """The finished cohorts, but for any whose feeds have a hole."""
    courses = []
    for course in finished_courses(dataset, as_of):
        # Many courses fall quiet in their last weeks, which is no fault.
        if fault := training_fault(dataset, course, course.length * 3 // 4):
            log.warning("%s is left out of training: %s.", course.name, fault)
        else:
            courses.append(course)
    return tuple(courses)


def _key(workspace: Workspace, dataset: Dataset, courses: tuple[Course, ...]) -> str:
    """Equal keys mean the same data, settings and preset, and a release that measures features alike."""
    if not courses:
        return starter_key(workspace.settings)
    model = workspace.settings.model
    cohorts = [cohort_key(dataset, course, workspace.settings.cohorts) for course in courses]
    return content_hash(cohorts, model, configured_preset(model), metadata.version("nesydrop"))


def _twin(workspace: Workspace, as_of: date, key: str) -> ModelVersion | None:
    """The version that training would only repeat. One that a later champion overtook is trained anew."""
    champion = workspace.registry.champion()
    for version in reversed(workspace.registry.versions()):
        overtaken = (
            champion and version.as_of < champion.as_of <= as_of and version.standing is Standing.PROMOTED
        )
        if version.training_key == key and not overtaken:
            return version
    return None


def _rejected_since(
    workspace: Workspace, serving: ModelVersion, courses: tuple[Course, ...]
) -> ModelVersion | None:
    """A person's no outlasts a late result or an old cohort coming or going, which bring back a near copy."""
    latest = max((course.end for course in courses), default=date.max)
    since = 0 if serving.is_starter else serving.number  # The starter is registered only once it is needed.
    for version in reversed(workspace.registry.versions()):
        if version.is_rejected and version.number > since and version.outcomes_through >= latest:
            return version
    return None
