"""Each night: wait for the drop, validate it, and store it as a data version. That starts `score`."""

import logging
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from airflow.sdk import Context, CronTriggerTimetable, Param, dag, get_current_context, task
from wiring import (
    AS_OF,
    DAG_DEFAULTS,
    DATA_VERSION,
    alert,
    alert_on_failure,
    link_to,
    operations,
    tonight,
    with_link,
    workspace,
)

log = logging.getLogger(__name__)

HOUR = 3600
LAST_CALL_HOURS = 23


def arrival(context: Context) -> dict[str, Any]:
    from nesydrop.pipeline.arrival import check_arrival

    return check_arrival(workspace, tonight(context).as_of, context["params"]["drop"])


def honour_opt_outs(_: Context) -> None:
    """`score` would have, but it does not run without a drop."""
    from nesydrop.pipeline.fixed_addresses import honour_inbox

    honour_inbox(workspace)


def alert_on_late_drop(context: Context) -> None:
    from nesydrop.services.outage import ServiceDown

    try:
        reason = arrival(context)["reason"]
    except ServiceDown as outage:
        reason = str(outage)
    alert(f"The drop for {tonight(context).as_of} is late", reason, context["ti"].log_url)


@task(
    max_active_tis_per_dag=1,
    execution_timeout=timedelta(hours=operations.drop_deadline_hours),
    on_failure_callback=[alert_on_failure, honour_opt_outs],
)
def export_drop(params: dict[str, Any]) -> None:
    from nesydrop.pipeline.arrival import drop_pattern
    from nesydrop.pipeline.extraction import export

    if not params["drop"]:
        export(workspace, operations.source, drop_pattern(workspace), workspace.as_of(tonight().as_of))


@task.sensor(mode="reschedule", poke_interval=operations.look_seconds)
def wait_for_drop() -> bool:
    found = arrival(get_current_context())
    log.info("%s: %s", found["drop"], found["reason"])
    return found["ready"]


@task(
    outlets=[DATA_VERSION],
    trigger_rule="one_success",
    max_active_tis_per_dag=1,
    on_failure_callback=[alert_on_failure, honour_opt_outs],
)
def store_drop(params: dict[str, Any], ti: Any, outlet_events: Any) -> dict[str, Any]:
    from nesydrop.pipeline.ingestion import DropRefused, ingest
    from nesydrop.services.drops import DropIncomplete

    person = get_current_context()["dag_run"].triggering_user_name
    night, found = tonight(), arrival(get_current_context())
    if ti.try_number > 1 and not found["ready"]:  # The sender began again after the sensor had passed.
        raise DropIncomplete(found["reason"])
    try:
        stored = ingest(workspace.used_by(person), found["drop"], night.as_of, params["override"])
    except DropRefused as refusal:
        link_to(refusal.report_url)
        raise
    link_to(stored["report_url"])
    outlet_events[DATA_VERSION].extra = asdict(night) | {"data_version": stored["data_version"]}
    return stored


@dag(
    dag_id="ingest",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(operations.schedule, timezone=operations.time_zone, run_immediately=True),
    params={
        "as_of": AS_OF,
        "drop": Param(None, type=["null", "string"], description="Blank is `operations.drop`."),
        "override": Param(None, type=["null", "string"], description="Why a refused drop is right."),
    },
    **DAG_DEFAULTS,
)
def ingest_dag() -> None:
    if operations.source:
        export_drop() >> with_link("Validation report", store_drop())
        return
    on_time = wait_for_drop.override(
        timeout=operations.drop_deadline_hours * HOUR,
        on_failure_callback=[alert_on_late_drop, honour_opt_outs],
    )()
    late = wait_for_drop.override(
        task_id="wait_for_late_drop",
        trigger_rule="one_failed",
        timeout=max(LAST_CALL_HOURS - operations.drop_deadline_hours, 0) * HOUR,
    )()
    on_time >> late
    [on_time, late] >> with_link("Validation report", store_drop())


ingest_dag()
