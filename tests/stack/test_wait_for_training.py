"""The shipped `score` DAG under a real scheduler, beside a `retrain` that trains for as long as we like."""

import json

import pytest
import yaml

from nesydrop.pipeline.workspace import init_workspace
from tests.stack import processes
from tests.stack.airflow_api import AirflowApi

pytestmark = pytest.mark.services

RETRAIN = """
import pathlib, time
from airflow.providers.standard.operators.hitl import request_input
from airflow.sdk import DAG, task

@task
def train():
    while not pathlib.Path(__file__).with_name("trained").exists():
        time.sleep(0.5)

@task
def approve():
    request_input(subject="Promote?", options=["promote"])

with DAG("retrain", max_active_runs=1, is_paused_upon_creation=False):
    train() >> approve()
"""


@pytest.fixture
def stack(tmp_path):
    root = init_workspace(tmp_path).root
    (root / "params.yaml").write_text(yaml.safe_dump({"operations": {"retries": 0}}))
    (root / "dags/retrain.py").write_text(RETRAIN)
    for name in ("ingest", "monitor"):
        (root / f"dags/{name}.py").unlink()
    ports = processes.free_ports(2)
    command = ["nesydrop", "services", f"--airflow-port={ports[0]}", f"--mlflow-port={ports[1]}"]
    process = processes.start(command, root / "services.log", cwd=root)
    try:
        passwords = processes.wait_until((root / ".nesydrop/airflow/passwords.json").read_bytes, "sign-in")
        airflow = AirflowApi(f"http://127.0.0.1:{ports[0]}", json.loads(passwords)["admin"])
        processes.wait_until(lambda: len(airflow.dags()) == 2, "the DAGs")
        yield airflow, root / "dags/trained"
    finally:
        processes.kill(process)


def test_scoring_waits_without_a_slot_and_neither_for_a_paused_run_nor_behind_a_person(stack):
    airflow, trained = stack

    def reaches(run, task, state):
        processes.wait_until(lambda: airflow.states(run).get(task) == state, f"{task} to be {state}", 300)

    def pause(is_paused):
        airflow.call("PATCH", "dags/retrain", {"is_paused": is_paused})

    first = airflow.trigger("retrain")
    reaches(first, "train", "running")
    reaches(scoring := airflow.trigger("score"), "wait_for_training", "up_for_reschedule")
    pause(True)
    reaches(scoring, "wait_for_training", "success")

    pause(False)
    trained.touch()
    reaches(first, "approve", "awaiting_input")
    queued = airflow.trigger("retrain")
    reaches(airflow.trigger("score"), "wait_for_training", "success")
    assert airflow.states(queued)["train"] is None
