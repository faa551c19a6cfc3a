"""The steps in order, as the commands run them. The DAGs wire the same steps."""

import logging
from datetime import date
from pathlib import Path

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.fixed_addresses import honour_inbox
from nesydrop.pipeline.nights import Night, NothingToScore, finish_night, plan_night, share_out
from nesydrop.pipeline.out_folder import check_out_folder
from nesydrop.pipeline.promotion import ApprovalNeeded, ChallengerRefused, promote
from nesydrop.pipeline.retention import expire
from nesydrop.pipeline.retraining import check_training, train
from nesydrop.pipeline.stored_plan import failure_text
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.services.outage import ServiceDown

log = logging.getLogger(__name__)


def run_night(
    workspace: Workspace, drop: str | Path, as_of: When, out: Path | None = None, override: str | None = None
) -> Night:
    from nesydrop.pipeline.ingestion import ingest

    day = workspace.as_of(as_of)
    if out:
        check_out_folder(out)
    try:
        data_version = ingest(workspace, drop, day, override)["data_version"]
    except NesyDropError:
        honour_inbox(workspace)
        raise
    failed = {}
    try:
        learn_if_due(workspace, day, data_version)
    except Exception as error:
        if isinstance(error, ServiceDown) or not workspace.registry.champion():
            honour_inbox(workspace)
            raise
        log.exception("Training failed, so the night goes on with the model that there is.")
        failed["training"] = failure_text(error)
    night = score_night(workspace, day, out, data_version)
    return {**night, "failed": failed | night["failed"]}


def learn_if_due(workspace: Workspace, as_of: date, data_version: str | None = None) -> None:
    """A challenger that the gate refuses is reported, and the night goes on with the champion."""
    check = check_training(workspace, as_of, data_version)
    log.info("%s", check["reason"])
    if check["action"] == "skip":
        return
    number = train(workspace, as_of, data_version)["model_version"]
    try:
        log.info("%s", promote(workspace, number, unattended=True)["message"])
    except (ChallengerRefused, ApprovalNeeded) as reason:
        log.warning("%s", reason)


def score_night(
    workspace: Workspace, as_of: date, out: Path | None = None, data_version: str | None = None
) -> Night:
    """A cohort that fails is listed in the result, and the others are published."""
    if out:
        check_out_folder(out)
    try:
        plan = plan_night(workspace, as_of, data_version)
    except NothingToScore:
        expire(workspace, as_of)  # Between terms too.
        raise
    from nesydrop.parallel import in_processes
    from nesydrop.pipeline.cohort_night import publish_cohorts

    def publish(cohorts: list[str]) -> None:
        publish_cohorts(workspace, plan, cohorts)

    list(in_processes(publish, share_out(plan), "Explaining and publishing"))
    night = finish_night(workspace, plan, out)
    if night["published"]:
        expire(workspace, as_of)
    return night
