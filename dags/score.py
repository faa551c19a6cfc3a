"""After each ingest: score, explain and publish every running cohort, with one model version."""

from datetime import timedelta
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

UNFINISHED = ["null", "scheduled", "queued", "running", "restarting", "up_for_retry"]


@task.sensor(
    poke_interval=1,
    exponential_backoff=True,
    max_wait=timedelta(seconds=5),
    timeout=operations.training_wait_hours * 3600,
    execution_timeout=None,
    soft_fail=True,
)
def wait_for_training(ti: Any) -> bool:
    """The event that started this run started `retrain` too. If that fails, is paused, overruns or
    waits for a person, the night goes ahead with the champion that there is."""
    steps = ["check", "train", "gate"] + ([] if workspace.settings.promotion.needs_approval else ["promote"])
    return ti.get_ti_count("retrain", task_ids=steps, states=UNFINISHED) == 0


@task(trigger_rule="all_done")
def plan(ti: Any) -> list[str]:
    """The cohorts to publish. Airflow maps only over a return value, so the plan has a key of its own."""
    from nesydrop.pipeline.nights import NothingToScore, plan_night
    from nesydrop.pipeline.retention import expire

    night = tonight()
    try:
        planned = plan_night(workspace, night.as_of, night.data_version, is_backfill=night.is_backfill)
    except NothingToScore as holiday:
        expire(workspace, night.as_of)
        raise AirflowSkipException(str(holiday)) from holiday
    ti.xcom_push("plan", planned)
    return planned["cohorts"]


@task(map_index_template="{{ task.op_kwargs.cohort }}", on_failure_callback=None)  # `finish` alerts, once.
def publish(planned: dict[str, Any], cohort: str) -> None:
    from nesydrop.pipeline.cohort_night import publish_cohort

    link_to(publish_cohort(workspace, planned, cohort)["report_url"])


@task(outlets=[EXPORTS], trigger_rule="all_done_min_one_success")
def finish(planned: dict[str, Any], outlet_events: Any) -> dict[str, Any]:
    from nesydrop.pipeline.nights import finish_night
    from nesydrop.pipeline.retention import expire

    night = finish_night(workspace, planned)
    link_to(night["index_url"])
    if night["published"]:
        expire(workspace, night["as_of"])
    if night["held_back"]:
        alert(f"Cohorts held back on {night['as_of']}", by_cohort(night["held_back"]), night["index_url"])
    if night["failed"]:
        raise NesyDropError(f"Cohorts not published for {night['as_of']}:\n{by_cohort(night['failed'])}")
    outlet_events[EXPORTS].extra = {"as_of": night["as_of"], "index": night["index_url"]}
    return night


def by_cohort(reasons: dict[str, str]) -> str:
    return "\n".join(f"- {cohort}: {reason}" for cohort, reason in reasons.items())


@dag(
    dag_id="score",
    doc_md=__doc__,
    schedule=on_each_event(DATA_VERSION),
    params={"as_of": AS_OF},
    max_active_runs=1,
    **DAG_DEFAULTS,
)
def score_dag() -> None:
    cohorts = wait_for_training() >> plan()
    published = with_link("Report", publish.partial(planned=cohorts["plan"]).expand(cohort=cohorts))
    published >> with_link("The night's index", finish(cohorts["plan"]))


score_dag()
