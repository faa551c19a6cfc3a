"""The champion: which model may score a night, and how the alias moves through the gate and back."""

import logging
from datetime import UTC, date, datetime
from typing import TypedDict

from nesydrop.cache import content_hash
from nesydrop.cohorts.labels import finished_courses
from nesydrop.errors import NesyDropError
from nesydrop.model.starter import has_starter
from nesydrop.pipeline.audit import record_action
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.mlflow.registry import CARDS, ModelVersion, Standing, Verdict
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)


class NoChampion(NesyDropError):
    """No model has been cleared to score this night."""


class GateResult(TypedDict):
    model_version: int
    passed: bool
    against: int | None
    reasons: list[str]
    run_url: str
    card_url: str


class Move(TypedDict):
    model_version: int
    champion: int
    message: str


class ChallengerRefused(NesyDropError):
    """The gate's reasons are in the message."""


class ApprovalNeeded(NesyDropError):
    """Only a person may promote this version."""


def serving_version(workspace: Workspace, as_of: date, dataset: Dataset) -> ModelVersion:
    """The champion or, in a backfill from before its outcomes were known, the best-informed earlier model."""
    champion, serving = workspace.registry.champion(), find_serving(workspace, as_of, dataset)
    if not champion:
        versions = workspace.registry.versions()
        raise NoChampion(f"There is no champion yet. {_next_step(versions[-1] if versions else None, as_of)}")
    leak = f"The champion, version {champion.number}, learned from outcomes not yet known on {as_of}"
    if not serving:
        raise NoChampion(f"{leak}. {_next_step(None, as_of)} The champion will stay as it is.")
    if serving.number != champion.number:
        log.info("%s, so version %s serves that night.", leak, serving.number)
    return serving


def find_serving(workspace: Workspace, as_of: date, dataset: Dataset) -> ModelVersion | None:
    champion = workspace.registry.champion()
    if not champion or is_leak_free(champion, as_of, dataset):
        return champion
    cleared = (version for version in workspace.registry.versions() if version.standing is Standing.PROMOTED)
    return max(
        (version for version in cleared if is_leak_free(version, as_of, dataset)),
        key=lambda version: (version.outcomes_through, version.promoted_at),
        default=None,
    )


def is_leak_free(version: ModelVersion, as_of: date, dataset: Dataset) -> bool:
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


def gate(workspace: Workspace, model_version: int | None = None) -> GateResult:
    """Judge a version, by default the newest, against the model that serves its as-of date.

    Until one of the institution's own does, that is the starter, which a refusal leaves serving.
    """
    version = workspace.registry.version(model_version)
    rival = find_serving(workspace, version.as_of, workspace.versions.open(version.data_version))
    serves = rival and rival.number == version.number
    verdict = rival.verdict if rival and serves else current_verdict(workspace, version, rival)
    if not verdict:
        verdict = _judge(workspace, version, rival)
        workspace.registry.tag(
            version.number, verdict=verdict, gate="passed" if verdict.passed else "refused"
        )
    if not verdict.passed and not _own(rival) and (starter := _starter_after(workspace, version)):
        try:
            log.info("%s", promote(workspace, starter.number, unattended=True)["message"])
        except ApprovalNeeded as reason:
            log.warning("%s", reason)
    return {
        "model_version": version.number,
        "passed": verdict.passed,
        "against": verdict.against,
        "reasons": list(verdict.reasons),
        "run_url": version.run_url,
        "card_url": workspace.link(f"{CARDS}/{version.number}/model_card.html"),
    }


def promote(workspace: Workspace, model_version: int | None = None, unattended: bool = False) -> Move:
    """Make a version the champion, if it passes the gate. The call is an approval unless `unattended`."""
    registry = workspace.registry
    version, champion = registry.version(model_version), registry.champion()
    number = version.number
    if champion and champion.number == number:
        return _move(number, number, f"Version {number} is already the champion.")
    result = gate(workspace, number)
    reasons = "".join(f"\n- {reason}" for reason in result["reasons"])
    if not result["passed"]:
        raise ChallengerRefused(f"The gate refused version {number}.{reasons}")
    if unattended:
        _require_consent(workspace, registry.version(number))
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    champion = registry.champion()  # Judging takes a while, and another run may have finished meanwhile.
    how = "automatically" if unattended else "by approval"
    if champion and version.as_of < champion.as_of and (version.is_starter or not champion.is_starter):
        record_action(workspace, "promotion", f"Version {number}, for backfills only, {how}.")
        registry.tag(number, promoted_at=now, standing=Standing.PROMOTED)
        return _move(
            number,
            champion.number,
            f"Version {number} passed the gate, and may serve backfills. Version {champion.number} stays the "
            f"champion, as it was trained as of a later date, {champion.as_of}.{reasons}",
        )
    if not champion or champion.number != number:
        before = f"version {champion.number}" if champion else "none"
        record_action(workspace, "promotion", f"Version {number} in place of {before}, {how}.")
        registry.tag(
            number, replaced=champion and champion.number, promoted_at=now, standing=Standing.PROMOTED
        )
        registry.set_champion(number)
    return _move(number, number, f"Version {number} passed the gate and is now the champion.{reasons}")


def _require_consent(workspace: Workspace, version: ModelVersion) -> None:
    if version.is_rejected:
        raise ApprovalNeeded(f"Version {version.number} was {version.standing.replace('_', ' ')}.")
    # Read afresh, since it may have been switched on during the training.
    if Workspace.open(workspace.root).settings.promotion.needs_approval:
        raise ApprovalNeeded(
            f"Version {version.number} passed the gate and waits for approval: "
            f"`nesydrop promote {version.number}`."
        )


def decline(workspace: Workspace, model_version: int) -> None:
    """Record a person's no, so that later nights do not ask again."""
    version, champion = workspace.registry.version(model_version), workspace.registry.champion()
    if champion and champion.number == version.number:
        raise NesyDropError(
            f"Version {version.number} cannot be declined: it has been promoted, and is the champion. "
            "To withdraw it, run `nesydrop rollback`."
        )
    if not version.is_rejected:
        record_action(workspace, "decline", f"Version {version.number}.")
        workspace.registry.tag(version.number, standing=Standing.DECLINED)


def rollback(workspace: Workspace, to: int | None = None) -> Move:
    """Return to the champion before this one. Later nights do not promote the withdrawn version again."""
    registry = workspace.registry
    if not (champion := registry.champion()):
        raise NesyDropError("There is no champion yet, so there is nothing to roll back.")
    if not (target := to or champion.replaced):
        if champion.is_starter or not (starter := _starter_after(workspace, champion)):
            raise NesyDropError(
                f"Version {champion.number} is the first champion: there is none to go back to."
            )
        target = starter.number
    if target == champion.number:
        raise NesyDropError(f"Version {target} is already the champion.")
    if not to and (earlier := registry.version(target)).is_rejected:
        standing = earlier.standing.replace("_", " ")
        raise NesyDropError(f"Version {target} was itself {standing}. To return to it, add --to {target}.")
    if not (registry.version(target).promoted_at or registry.version(target).is_starter):
        raise NesyDropError(f"Version {target} has never served. Use `nesydrop promote {target}`.")
    record_action(workspace, "rollback", f"Version {target} in place of version {champion.number}.")
    registry.tag(champion.number, standing=Standing.ROLLED_BACK)
    registry.tag(target, standing=Standing.PROMOTED)
    registry.set_champion(target)
    return _move(
        champion.number,
        target,
        f"Version {target} is the champion again, in place of version {champion.number}. "
        "Run `nesydrop score` to publish the night with it.",
    )


def current_verdict(
    workspace: Workspace, version: ModelVersion, rival: ModelVersion | None
) -> Verdict | None:
    """The stored verdict, unless the rival or the gate's settings have changed since."""
    verdict = version.verdict
    return (
        verdict
        if verdict and (verdict.against, verdict.limits) == (_own(rival), _limits(workspace))
        else None
    )


def _own(version: ModelVersion | None) -> int | None:
    """Its number, unless it is the starter, which is the same rival whether it is registered yet or not."""
    return version.number if version and not version.is_starter else None


def _starter_after(workspace: Workspace, version: ModelVersion) -> ModelVersion | None:
    """The starter, registered with its card, to stand in for `version`. None if that is too early for it."""
    from nesydrop.pipeline.challenger import publish_card, register_starter

    if not has_starter(workspace.settings, version.as_of):
        return None
    starter = register_starter(workspace, workspace.versions.open(version.data_version), version.as_of)
    if not workspace.store.list(f"{CARDS}/{starter.number}"):
        publish_card(workspace, starter)
    return starter


def _judge(workspace: Workspace, version: ModelVersion, rival: ModelVersion | None) -> Verdict:
    """Also puts the verdict on the version's card."""
    from nesydrop.pipeline.challenger import judge, publish_card

    record = judge(workspace, version, rival if _own(rival) else None)
    publish_card(workspace, version, record)
    return Verdict(
        passed=record.passed, against=_own(rival), reasons=record.reasons, limits=_limits(workspace)
    )


def _limits(workspace: Workspace) -> str:
    return content_hash(workspace.settings.promotion.model_dump(exclude={"needs_approval"}))


def _move(model_version: int, champion: int, message: str) -> Move:
    return {"model_version": model_version, "champion": champion, "message": message}
