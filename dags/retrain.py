"""After each ingest: train if outcomes, training data or settings have changed, and gate the challenger."""

import logging
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import request_input
from airflow.sdk import dag, task
from wiring import (
    AS_OF,
    DAG_DEFAULTS,
    DATA_VERSION,
    RETRAINING_REQUEST,
    alert,
    link_to,
    on_each_event,
    operations,
    tonight,
    with_link,
    workspace,
)

log = logging.getLogger(__name__)


@task.short_circuit
def check() -> bool:
    from nesydrop.pipeline.retraining import check_training

    night = tonight()
    need = check_training(workspace, night.as_of, night.data_version)
    log.info(need["reason"])
    return need["action"] != "skip"


@task(queue="gpu", execution_timeout=timedelta(hours=operations.training_timeout_hours))
def train() -> int:
    from nesydrop.pipeline import retraining

    night = tonight()
    trained = retraining.train(workspace, night.as_of, night.data_version)
    link_to(trained["run_url"])
    return trained["model_version"]


@task.short_circuit
def gate(version: int) -> dict[str, Any] | None:
    """A refusal skips what follows."""
    from nesydrop.pipeline import promotion

    verdict = promotion.gate(workspace, version)
    link_to(card := verdict["card_url"])
    reasons = "\n".join(f"- {reason}" for reason in verdict["reasons"])
    if not verdict["passed"]:
        alert(f"The gate refused model version {version}", reasons, card)
        return None
    if ask := workspace.settings.promotion.needs_approval:
        alert(f"Model version {version} awaits approval", reasons, card)
    return {"ask": ask, "text": f"[Model version {version}]({card}) passed the gate.\n\n{reasons}"}


@task.branch(retries=0)
def approve(passed: dict[str, Any], ti: Any) -> str:
    if not passed["ask"]:
        return "promote"
    answer = request_input(
        subject="Make the challenger the champion?",
        body=passed["text"],
        options=["promote", "decline"],
        timeout=timedelta(hours=20),  # The next night asks again.
    )
    ti.xcom_push("by", answer["responded_by_user"]["name"])
    return answer["chosen_options"][0]


@task
def promote(version: int, ti: Any) -> dict[str, Any]:
    from nesydrop.pipeline import promotion

    person = ti.xcom_pull("approve", key="by")
    return promotion.promote(workspace.used_by(person), version, unattended=not person)


@task
def decline(version: int, ti: Any) -> None:
    from nesydrop.pipeline import promotion

    promotion.decline(workspace.used_by(ti.xcom_pull("approve", key="by")), version)


@dag(
    dag_id="retrain",
    doc_md=__doc__,
    schedule=on_each_event(DATA_VERSION | RETRAINING_REQUEST),
    params={"as_of": AS_OF},
    max_active_runs=1,
    **DAG_DEFAULTS,
)
def retrain_dag() -> None:
    version = check() >> with_link("MLflow run", train())
    approve(with_link("Model card", gate(version))) >> [promote(version), decline(version)]


retrain_dag()
