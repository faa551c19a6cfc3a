"""After each ingest: score, explain and publish every running cohort, with one model version."""

import time
from functools import partial
from typing import Any

from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowSkipException
from wiring import (
    AS_OF,
    DAG_DEFAULTS,
    DATA_VERSION,
    EXPORTS,
    alert,
    link_to,
    on_each_event,
    operations,
    tonight,
    with_link,
    workspace,
)

from nesydrop.errors import NesyDropError

STEPS = ["check", "train", "gate", "approve", "promote"]
CHECK_SECONDS = 10
"""On most nights `check` soon finds nothing to learn, so a look lingers this long for its answer."""
UNFINISHED = ["null", "scheduled", "queued", "running", "restarting", "up_for_retry"]
SHARE = "{{ task.op_kwargs.cohorts[0] }}{{ ' and others' if task.op_kwargs.cohorts[1:] }}"


@task.sensor(
    mode="reschedule",  # It holds no worker's slot between looks.
    poke_interval=30,  # Airflow fails a task that falls due again before its last process has exited.
    timeout=operations.training_wait_hours * 3600,
    execution_timeout=None,
    soft_fail=True,
)
def wait_for_training(ti: Any) -> bool:
    """The event that started this run started `retrain` too. If that fails, is paused, overruns, or waits
    for a person, in this run or one ahead of it, the night goes on with the champion that there is."""
    count = partial(ti.get_ti_count, "retrain")
    for _ in range(CHECK_SECONDS):
        if (
            not count(task_ids=STEPS, states=UNFINISHED)
            or count(task_ids=["approve"], states=["awaiting_input", "deferred"])
            or ti.get_dag("retrain").is_paused
        ):
            return True
        if not count(task_ids=["check"], states=UNFINISHED):
            break
        time.sleep(1)
    return False


@task(trigger_rule="all_done")
def plan(ti: Any) -> list[list[str]]:
    """Each task's cohorts. Airflow maps only over a return value, so the plan has a key of its own."""
    from nesydrop.pipeline.nights import NothingToScore, plan_night, share_out
    from nesydrop.pipeline.retention import expire

    night = tonight()
    try:
        planned = plan_night(workspace, night.as_of, night.data_version, is_backfill=night.is_backfill)
    except NothingToScore as holiday:
        expire(workspace, night.as_of)
        raise AirflowSkipException(str(holiday)) from holiday
    ti.xcom_push("plan", planned)
    return share_out(planned)


@task(map_index_template=SHARE, on_failure_callback=None)  # `finish` alerts, once.
def publish(planned: dict[str, Any], cohorts: list[str], ti: Any) -> None:
    from nesydrop.pipeline.cohort_night import publish_cohorts

    published, errors = publish_cohorts(workspace, planned, cohorts, resume=ti.try_number > 1)
    if published:
        link_to(published[0]["report_url"])
    if errors:
        raise errors[0]


@task(outlets=[EXPORTS], trigger_rule="all_done_min_one_success")
def finish(planned: dict[str, Any], outlet_events: Any) -> dict[str, Any]:
    from nesydrop.pipeline.nights import finish_night
    from nesydrop.pipeline.retention import expire
    from nesydrop.pipeline.stored_plan import bullets

    night = finish_night(workspace, planned)
    link_to(night["index_url"])
    if night["published"]:
        expire(workspace, night["as_of"])
    for key, subject in ("held_back", "Cohorts held back"), ("suspect", "Likely data problems"):
        if night[key]:
            alert(f"{subject} on {night['as_of']}", bullets(night[key]), night["index_url"])
    if night["failed"]:
        raise NesyDropError(f"Cohorts not published for {night['as_of']}:\n{bullets(night['failed'])}")
    outlet_events[EXPORTS].extra = {"as_of": night["as_of"], "index": night["index_url"]}
    return night


@dag(
    dag_id="score",
    doc_md=__doc__,
    schedule=on_each_event(DATA_VERSION),
    params={"as_of": AS_OF},
    max_active_runs=1,
    **DAG_DEFAULTS,
)
def score_dag() -> None:
    shares = wait_for_training() >> plan()
    published = with_link("Report", publish.partial(planned=shares["plan"]).expand(cohorts=shares))
    published >> with_link("The night's index", finish(shares["plan"]))


score_dag()
