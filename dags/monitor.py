"""Each week: look for drift, check published scores against outcomes, and report on the service."""

from typing import Any

from airflow.sdk import CronTriggerTimetable, dag, task
from wiring import (
    AS_OF,
    DAG_DEFAULTS,
    RETRAINING_REQUEST,
    alert,
    link_to,
    operations,
    tonight,
    with_link,
    workspace,
)


@task.short_circuit
def review() -> bool:
    """Whether retraining can help."""
    from nesydrop.pipeline.monitor import monitor

    if not workspace.registry.champion():  # A new deployment. `score` alerts if that lasts.
        return False
    as_of = tonight().as_of
    found = monitor(workspace, as_of)
    link_to(found.report)
    if found.alerts:
        alert(f"The monitor found a change on {as_of}", "\n".join(found.alerts), found.report)
    return found.retrain


@task
def service_report() -> None:
    from nesydrop.pipeline.impact import report_impact

    if workspace.registry.champion():
        link_to(report_impact(workspace, tonight().as_of)["report_url"])


@task(outlets=[RETRAINING_REQUEST])
def request_retraining(outlet_events: Any) -> None:
    outlet_events[RETRAINING_REQUEST].extra = {"as_of": tonight().as_of}


@dag(
    dag_id="monitor",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(operations.monitor_schedule, timezone=operations.time_zone),
    params={"as_of": AS_OF},
    max_active_runs=1,
    **DAG_DEFAULTS,
)
def monitor_dag() -> None:
    with_link("Monitor report", review()) >> request_retraining()
    with_link("Service report", service_report())


monitor_dag()
