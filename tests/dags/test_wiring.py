"""What Airflow finds when it parses a new workspace's DAG folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pendulum
import pytest

from nesydrop.pipeline.workspace import init_workspace
from nesydrop.services.local_stack import airflow_environment

PARAMS = """
operations: {schedule: "30 3 * * *", time_zone: Europe/London}
"""
DESCRIBE = """
import json, pathlib, runpy, sys
from airflow.sdk.definitions._internal.contextmanager import DagContext

sys.path.insert(0, "dags")
DagContext.current_autoregister_module_name = "__main__"
for name in ("ingest", "retrain", "score", "monitor"):
    runpy.run_path(f"dags/{name}.py")
modules = sorted(sys.modules)
dags = {dag.dag_id: dag for dag, _ in DagContext.autoregistered_dags}

from nesydrop.errors import NesyDropError
from nesydrop.services.drops import DropIncomplete
from nesydrop.services.outage import ServiceDown

policy = dags["ingest"].get_task("store_drop").retry_policy
pathlib.Path("found.json").write_text(json.dumps({
    "modules": modules,
    "schedule": [dags["ingest"].timetable.expression, str(dags["ingest"].timetable.timezone)],
    "after": {f"{task.dag_id}.{task.task_id}": sorted(task.upstream_task_ids)
              for dag in dags.values() for task in dag.tasks},
    "on_failure": {task.task_id: [call.__name__ for call in task.on_failure_callback]
                   for task in dags["ingest"].tasks},
    "decisions": {error.__name__: policy.evaluate(error("x"), 1, 4).action.name
                  for error in (NesyDropError, ServiceDown, DropIncomplete, MemoryError)},
}))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    root = init_workspace(tmp_path_factory.mktemp("workspace")).root
    (root / "params.yaml").write_text(PARAMS)
    environment = os.environ | airflow_environment(root, root / "airflow")
    subprocess.run([sys.executable, "-c", DESCRIBE], cwd=root, env=environment, check=True)
    return json.loads((root / "found.json").read_bytes())


def test_parsing_imports_no_heavy_library(found):
    assert "nesydrop.settings" in found["modules"]
    assert not {"boto3", "dvc", "great_expectations", "mlflow", "pandas", "torch"} & set(found["modules"])


def test_the_schedule_comes_from_the_workspace(found):
    assert found["schedule"] == ["30 3 * * *", "Europe/London"]


def test_approval_stands_between_the_gate_and_promotion_before_it_is_switched_on(found):
    assert found["after"]["retrain.approve"] == ["gate"]
    assert "approve" in found["after"]["retrain.promote"]


def test_opt_outs_are_honoured_however_a_drop_fails(found):
    assert found["on_failure"]["wait_for_drop"] == ["alert_on_late_drop", "honour_opt_outs"]
    assert found["on_failure"]["store_drop"] == ["alert_on_failure", "honour_opt_outs"]


def test_only_what_may_pass_by_itself_is_retried(found):
    assert found["decisions"] == {
        "NesyDropError": "FAIL",
        "ServiceDown": "RETRY",
        "DropIncomplete": "RETRY",
        "MemoryError": "DEFAULT",
    }


def test_the_manuals_backfill_gives_the_nights_that_it_names(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    from airflow.timetables.base import TimeRestriction
    from airflow.timetables.trigger import CronTriggerTimetable

    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    first, last = (pendulum.parse(text) for text in re.findall(r"--(?:from|to)-date (\S+)", manual))
    (tmp_path / "params.yaml").write_text("operations: {time_zone: Asia/Tokyo}")
    workspace, nights, interval = init_workspace(tmp_path), [], None
    timetable = CronTriggerTimetable(workspace.settings.operations.schedule, timezone="Asia/Tokyo")
    period = TimeRestriction(first, last, catchup=True)
    while run := timetable.next_dagrun_info(last_automated_data_interval=interval, restriction=period):
        nights.append(workspace.as_of_at(run.run_after).day)
        interval = run.data_interval
    assert nights == list(range(20, 27))
