"""What the DAGs share: the workspace, assets, retries, alerts and links."""

import os
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import (
    Asset,
    AssetTriggeredTimetable,
    BaseOperatorLink,
    Context,
    ExceptionRetryPolicy,
    Param,
    RetryAction,
    RetryRule,
    XComArg,
    get_current_context,
)

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.workspace import Workspace

workspace = Workspace.open(os.environ.get("NESYDROP_WORKSPACE") or Path(__file__).parents[1])
operations = workspace.settings.operations

# Each event carries `as_of`, because a run that an asset starts has no logical date.
DATA_VERSION = Asset("nesydrop_data_version")
RETRAINING_REQUEST = Asset("nesydrop_retraining_request")
EXPORTS = Asset("nesydrop_exports")

AS_OF = Param(None, type=["null", "string"], format="date", description="Blank is the last complete day.")


def on_each_event(assets: Any) -> AssetTriggeredTimetable:
    """One run for each event, so that no night of a backfill is merged into another."""
    return AssetTriggeredTimetable(assets=assets, batch_asset_events=False)


@dataclass(frozen=True)
class Night:
    as_of: str
    data_version: str | None = None
    is_backfill: bool = False


def tonight(context: Context | None = None) -> Night:
    """The night of the running task: its asset event's, the operator's choice, or the schedule's."""
    context = context or get_current_context()
    for events in context["triggering_asset_events"].values():
        if "as_of" in (extra := events[-1].extra):  # An event made by hand in the UI has none.
            return Night(extra["as_of"], extra.get("data_version"), extra.get("is_backfill", False))
    run = context["dag_run"]
    scheduled = workspace.as_of_at(run.logical_date or run.run_after)
    return Night(context["params"]["as_of"] or scheduled.isoformat(), is_backfill=run.run_type == "backfill")


def alert(subject: str, detail: str, link: str | None = None) -> None:
    from nesydrop.pipeline.alerts import notify

    notify(workspace, subject, detail, link)


def alert_on_failure(context: Context) -> None:
    task = context["ti"]
    cause = context.get("exception") or "It was killed, or no worker took it."
    link = getattr(cause, "report_url", None) or task.log_url  # A refused drop has a report.
    alert(f"{task.dag_id}.{task.task_id} failed", f"Run {task.run_id}: {cause}", link)


class Link(BaseOperatorLink):
    """A button on a task, which opens the address that the task gave to `link_to`."""

    xcom_key = "link"

    def __init__(self, label: str) -> None:
        self.label = label

    @property
    def name(self) -> str:
        return self.label

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return ti_key.xcom_pull(ti_key.task_id, key=self.xcom_key, map_indexes=ti_key.map_index) or ""


def with_link(label: str, result: XComArg) -> XComArg:
    result.operator.operator_extra_links = (Link(label),)
    return result


def link_to(url: str) -> None:
    get_current_context()["ti"].xcom_push(Link.xcom_key, url)


DAG_DEFAULTS = {
    "tags": ["nesydrop"],
    "is_paused_upon_creation": False,
    "default_args": {
        "retries": operations.retries,
        "retry_delay": timedelta(seconds=operations.retry_seconds),
        "retry_exponential_backoff": 2,
        "retry_policy": ExceptionRetryPolicy(
            rules=[
                RetryRule("nesydrop.services.outage.ServiceDown", RetryAction.RETRY),
                RetryRule("nesydrop.services.drops.DropIncomplete", RetryAction.RETRY),
                RetryRule(NesyDropError, RetryAction.FAIL, reason="Only a person can put this right."),
            ]
        ),
        "execution_timeout": timedelta(hours=operations.task_timeout_hours),
        "on_failure_callback": alert_on_failure,
    },
}
