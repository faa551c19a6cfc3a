"""`nesydrop services`, on a workspace whose promotions need a person's approval."""

import json
import os
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import requests
import yaml

from nesydrop.pipeline.audit import audit_log
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.retraining import train
from nesydrop.pipeline.workspace import Workspace, init_workspace
from tests.stack import processes
from tests.stack.airflow_api import AirflowApi
from tests.stack.links import check_every_link

pytestmark = pytest.mark.services

PARAMS = {
    "operations": {"schedule": "0 0 29 2 *", "monitor_schedule": "0 0 29 2 *", "settle_seconds": 0},
    "model": {"steps": 150},
}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    root = init_workspace(tmp_path_factory.mktemp("local") / "a workspace").root
    (root / "params.yaml").write_text(yaml.safe_dump(PARAMS))
    ports = processes.free_ports(2)
    command = ["nesydrop", "services", f"--airflow-port={ports[0]}", f"--mlflow-port={ports[1]}"]
    two_cores = os.environ | {"OMP_NUM_THREADS": "2"}  # So that tasks fork, as they do in use.
    process = processes.start(command, root / "services.log", cwd=root, env=two_cores)
    try:
        passwords = root / ".nesydrop/airflow/passwords.json"
        password = json.loads(processes.wait_until(passwords.read_bytes, "the password"))["admin"]
        airflow_url, mlflow_url = (f"http://127.0.0.1:{port}" for port in ports)
        airflow = AirflowApi(airflow_url, password)
        processes.wait_until(lambda: requests.get(f"{mlflow_url}/health", timeout=60), "MLflow")
        processes.wait_until(lambda: len(airflow.dags()) == 4, "the DAGs")
        yield SimpleNamespace(
            root=root, ports=ports, process=process, password=password, airflow=airflow, mlflow=mlflow_url
        )
    finally:
        processes.kill(process)


def champion(local, password):
    url = f"{local.mlflow}/api/2.0/mlflow/registered-models/alias?name=nesydrop&alias=champion"
    return requests.get(url, auth=("admin", password), timeout=60)


def test_both_uis_listen_on_loopback_and_want_the_generated_password(local):
    assert processes.listening_addresses([local.process]) == {("127.0.0.1", port) for port in local.ports}
    wrong = {"username": "admin", "password": "admin"}
    assert requests.post(f"{local.airflow.url}/auth/token", json=wrong, timeout=60).status_code == 401
    assert champion(local, "admin").status_code == 401
    assert local.password not in (local.root / "services.log").read_text()


def test_a_second_start_is_refused(local, tmp_path):
    again = subprocess.run(["nesydrop", "services"], cwd=local.root, capture_output=True, text=True)
    assert "running already" in again.stderr
    init_workspace(tmp_path)
    command = ["nesydrop", "services", f"--airflow-port={local.ports[0]}"]
    assert "--airflow-port" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr


def wait_for_the_question(airflow, run):
    processes.wait_until(lambda: airflow.states(run)["approve"] == "awaiting_input", "the question", 600)


def test_a_declined_challenger_does_not_serve_and_is_not_offered_again(local, drop, as_of):
    """Approval is switched on only now, after Airflow has parsed the DAGs."""
    (local.root / "params.yaml").write_text(yaml.safe_dump(PARAMS | {"promotion": {"needs_approval": True}}))
    ingest(Workspace.open(local.root), drop, as_of)
    airflow = local.airflow
    run = airflow.trigger("retrain", as_of=str(as_of))
    wait_for_the_question(airflow, run)
    assert f"]({airflow.links(run, 'gate')['Model card']})" in airflow.question(run, "approve")
    airflow.answer(run, "approve", "decline")
    assert airflow.states(airflow.finished_run("retrain", 1))["decline"] == "success"
    airflow.trigger("retrain", as_of=str(as_of))
    assert airflow.states(airflow.finished_run("retrain", 2))["approve"] == "skipped"
    assert not champion(local, local.password).ok


def test_a_challenger_becomes_champion_only_when_a_person_approves(local, as_of):
    train(Workspace.open(local.root), as_of, force=True)
    airflow = local.airflow
    run = airflow.trigger("retrain", as_of=str(as_of))
    wait_for_the_question(airflow, run)
    assert not champion(local, local.password).ok
    airflow.answer(run, "approve", "promote")
    assert airflow.finished_run("retrain", 3)["state"] == "success"
    assert champion(local, local.password).json()["model_version"]["version"] == "2"
    decisions = [(entry["action"], entry["who"]) for entry in audit_log(Workspace.open(local.root))]
    assert decisions == [("decline", "admin in Airflow"), ("promotion", "admin in Airflow")]


def test_every_link_of_every_task_and_alert_opens_its_page(local, drop, as_of):
    airflow, workspace = local.airflow, Workspace.open(local.root)
    airflow.trigger("ingest", as_of=str(as_of), drop=str(drop))
    airflow.trigger("monitor", as_of=str(as_of))
    assert [airflow.finished_run(dag, 1)["state"] for dag in ("score", "monitor")] == ["success"] * 2
    airflow.finished_run("retrain", 4)
    alerts = [workspace.store.read_json(entry.key) for entry in workspace.store.list("alerts")]
    check_every_link(airflow, local.mlflow, local.password, alerts)
    assert workspace.registry.champion().run_url.startswith(local.mlflow)


def test_only_reports_are_served_and_only_to_those_signed_in(local):
    Workspace.open(local.root).store.write("inbox/page.html", b"<p>Not ours")
    site = f"{local.airflow.url}/nesydrop"
    for key in ("inbox/page.html", "nights/%2E%2E/inbox/page.html", "nights/none.html"):
        assert requests.get(f"{site}/{key}", headers=local.airflow.headers, timeout=60).status_code == 404
    assert "/auth/login" in requests.get(f"{site}/nights/latest.json", timeout=60).url


def test_drift_with_something_new_to_learn_starts_a_retraining(local, drop, as_of, tmp_path):
    harsher = shutil.copytree(drop, tmp_path / "drop")
    work, assessments = (
        pd.read_csv(harsher / f"{name}.csv") for name in ("studentAssessment", "assessments")
    )
    running = work.id_assessment.isin(assessments.id_assessment[assessments.code_presentation == "2024J"])
    work.loc[running, "score"] = (work.score * 0.6).round()
    work.loc[work.index[~running][0], "score"] = 0  # A corrected mark in a finished cohort.
    assessments.assign(max_score=100).to_csv(harsher / "assessments.csv", index=False)
    work.to_csv(harsher / "studentAssessment.csv", index=False)
    ingest(Workspace.open(local.root), harsher, as_of)
    airflow = local.airflow
    airflow.trigger("monitor", as_of=str(as_of))
    (run,) = processes.wait_until(lambda: airflow.runs("retrain")[4:], "the request", 600)
    assert run["run_type"] == "asset_triggered"
    processes.wait_until(lambda: airflow.states(run)["check"] == "success", "the check")
    processes.wait_until(lambda: airflow.states(run)["train"] == "running", "the training")


def test_ctrl_c_stops_every_server(local):
    servers = processes.family(local.process)
    os.killpg(local.process.pid, signal.SIGINT)
    assert local.process.wait(120) == 0
    _, alive = psutil.wait_procs(servers, 30)
    assert [each.cmdline() for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
