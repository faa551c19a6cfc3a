"""After each ingest: train if outcomes, training data or settings have changed, and gate the challenger."""

import logging
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import HITLBranchOperator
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

needs_approval = workspace.settings.promotion.needs_approval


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
def gate(version: int) -> str | None:
    """The gate's reasons if the challenger passes. A refusal skips what follows."""
    from nesydrop.pipeline import promotion

    verdict = promotion.gate(workspace, version)
    link_to(verdict["run_url"])
    reasons = "\n".join(f"- {reason}" for reason in verdict["reasons"])
    if not verdict["passed"]:
        alert(f"The gate refused model version {version}", reasons, verdict["run_url"])
        return None
    if needs_approval:
        alert(f"Model version {version} awaits approval", reasons, verdict["run_url"])
    return f"Model version {version} passed the gate.\n\n{reasons}"


@task
def promote(version: int) -> dict[str, Any]:
    from nesydrop.pipeline import promotion

    return promotion.promote(workspace, version)


@task
def decline(version: int) -> None:
    from nesydrop.pipeline import promotion

    promotion.decline(workspace, version)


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
    passed = with_link("MLflow run", gate(version))
    if needs_approval:
        approve = HITLBranchOperator(
            task_id="approve",
            subject="Make the challenger the champion?",
            body=str(passed),
            options=["promote", "decline"],
            response_timeout=timedelta(hours=20),  # The next night asks again.
            execution_timeout=None,
            retries=0,
        )
        passed >> approve >> [promote(version), decline(version)]
    else:
        passed >> promote(version)


retrain_dag()
