"""Nights on the topology of docker/compose.yaml, with a simulated university."""

import io
import json
import shutil
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import requests

from nesydrop.tables.simulation import simulate
from tests.stack.cluster import Cluster
from tests.stack.links import check_every_link
from tests.stack.processes import kill, listening_addresses, wait_until

pytestmark = pytest.mark.services

DUE = datetime.now(UTC) - timedelta(minutes=1)
LAST_NIGHT = DUE.date() - timedelta(days=1)
LATEST = ("cat", "store:nesydrop/store/nights/latest.json")
PARAMS = {
    "operations": {
        "schedule": f"{DUE.minute} {DUE.hour} * * *",
        "monitor_schedule": "0 0 29 2 *",
        "drop_deadline_hours": 1e-9,
        "look_seconds": 3,
        "retry_seconds": 5,
    },
    "model": {"steps": 150},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), PARAMS) as cluster:
        cluster.start_all()
        yield cluster


@pytest.fixture(scope="module")
def university(tmp_path_factory):
    drop = tmp_path_factory.mktemp("drop")
    courses = simulate(drop, as_of=LAST_NIGHT)
    return drop, sorted(course.name for course in courses if course.is_running(LAST_NIGHT))


@pytest.fixture(scope="module")
def first_night(cluster, university):
    """The schedule starts it. All that the test does is to put the drop in S3, late."""
    wait_until(cluster.alerts, "the late-drop alert", 90)
    cluster.place_drop(university[0], LAST_NIGHT)
    return cluster.finished_night(1)


def test_a_drop_in_s3_becomes_published_reports_with_no_manual_step(cluster, university, first_night):
    drop, cohorts = university
    assert first_night["ingest"]["run_type"] == "scheduled"
    assert cluster.airflow.result(first_night["score"], "finish")["published"] == cohorts
    published = cluster.files("lsf", "--recursive", "--files-only", "store:nesydrop/store/exports").split()
    assert len([key for key in published if key.endswith("report.html")]) == len(cohorts)
    registered = pd.read_csv(drop / "studentRegistration.csv")
    for cohort in cohorts:
        folder = f"store:nesydrop/store/scores/{cohort}"
        scores = pd.read_csv(io.StringIO(cluster.files("cat", folder, "--include=scores.csv")))
        rows, day = (
            registered[registered.code_module + "_" + registered.code_presentation == cohort],
            scores.day[0],
        )
        enrolled = rows[~(rows.date_registration > day) & ~(rows.date_unregistration <= day)]
        assert sorted(scores.id_student) == sorted(enrolled.id_student)
        assert set(scores.model_version) == {1}


def test_a_late_drop_is_reported_once_and_still_taken(cluster, first_night):
    assert [alert["subject"] for alert in cluster.alerts()] == [f"The drop for {LAST_NIGHT} is late"]
    assert cluster.airflow.states(first_night["ingest"])["wait_for_late_drop"] == "success"


def test_training_and_nothing_else_ran_on_the_gpu_worker(cluster, first_night):
    assert cluster.tasks_run_by("gpu-worker") == {"train"}
    assert {"store_drop", "gate", "publish"} <= cluster.tasks_run_by("worker")
    assert "train" not in cluster.tasks_run_by("worker")


def test_every_server_listens_on_loopback_only(cluster, first_night):
    addresses = listening_addresses(cluster.running.values())
    assert set(cluster.ports.values()) <= {address.port for address in addresses}
    assert {address.ip for address in addresses} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("server", "path"),
    [("airflow", "api/v2/dags"), ("mlflow", "api/2.0/mlflow/registered-models/search"), ("s3", "nesydrop")],
)
def test_a_reader_without_credentials_is_turned_away(cluster, server, path):
    assert requests.get(f"{cluster.url(server)}/{path}", timeout=60).status_code in (401, 403)


def test_the_monitor_publishes_its_report_and_asks_for_nothing_when_all_is_well(cluster, first_night):
    cluster.airflow.trigger("monitor", as_of=str(LAST_NIGHT))
    run = cluster.airflow.finished_run("monitor", 1)
    assert cluster.airflow.states(run) == {
        "review": "success",
        "request_retraining": "skipped",
        "service_report": "success",
    }


def test_a_backfill_outlasts_an_mlflow_outage_and_skips_training(cluster, university, first_night):
    airflow, earlier = cluster.airflow, LAST_NIGHT - timedelta(days=1)
    cluster.place_drop(university[0], earlier)
    kill(cluster.running["mlflow"])
    airflow.backfill(earlier)

    def retrying():
        return any(airflow.states(run)["check"] == "up_for_retry" for run in airflow.runs("retrain")[1:])

    wait_until(retrying, "a retry")
    cluster.start("mlflow")
    night = cluster.finished_night(2)
    assert airflow.result(night["score"], "finish")["as_of"] == str(earlier)
    assert json.loads(cluster.files(*LATEST))["as_of"] == str(LAST_NIGHT)
    assert airflow.states(night["retrain"])["train"] == "skipped"


def test_a_refused_drop_alerts_at_once_and_leaves_the_exports(cluster, university, first_night, tmp_path):
    airflow = cluster.airflow
    before, nights = json.loads(cluster.files(*LATEST)), len(airflow.runs("score"))
    shutil.copytree(university[0], tmp_path / "drop", ignore=shutil.ignore_patterns("studentVle.csv"))
    cluster.place_drop(tmp_path / "drop", "broken")
    airflow.trigger("ingest", as_of=str(LAST_NIGHT), drop="s3://nesydrop/drops/broken")
    run = airflow.finished_run("ingest", nights + 1)
    assert (run["state"], airflow.tasks(run)["store_drop"]["try_number"]) == ("failed", 1)
    alert = wait_until(
        lambda: [each for each in cluster.alerts() if "store_drop" in each["subject"]], "an alert"
    )
    assert "studentVle" in alert[0]["detail"]
    assert alert[0]["link"] == airflow.links(run, "store_drop")["Validation report"]
    assert (json.loads(cluster.files(*LATEST)), len(airflow.runs("score"))) == (before, nights)


def test_every_link_of_every_task_and_alert_opens_its_page(cluster, first_night):
    check_every_link(
        cluster.airflow, cluster.url("mlflow"), cluster.secrets["ADMIN_PASSWORD"], cluster.alerts()
    )
