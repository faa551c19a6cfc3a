"""A night under `nesydrop services`: a real scheduler, and a process for each task."""

import json
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
import yaml

from benchmarks.timing import NESYDROP, Timing, embedded_environment
from tests.stack import processes
from tests.stack.airflow_api import AirflowApi

NEVER = "0 0 29 2 *"


def scheduled_night(workspace: Path, drop: Path, as_of: str) -> Timing:
    """From triggering `ingest` to the end of `score`, with the servers already up."""
    operations = {"schedule": NEVER, "monitor_schedule": NEVER, "settle_seconds": 0}
    (workspace / "params.yaml").write_text(yaml.safe_dump({"operations": operations}))
    ports = processes.free_ports(2)
    command = [NESYDROP, "services", f"--airflow-port={ports[0]}", f"--mlflow-port={ports[1]}"]
    servers = processes.start(command, workspace / "services.log", cwd=workspace, env=embedded_environment())
    try:
        passwords = processes.wait_until(
            (workspace / ".nesydrop/airflow/passwords.json").read_bytes, "sign-in"
        )
        airflow = AirflowApi(f"http://127.0.0.1:{ports[0]}", json.loads(passwords)["admin"])
        processes.wait_until(lambda: len(airflow.dags()) == 4, "the DAGs")
        # The schedule's own first run, which finds no drop, shows that the scheduler has started.
        processes.wait_until(
            lambda: any(
                "up_for_reschedule" in airflow.states(run).values() for run in airflow.runs("ingest")
            ),
            "the scheduler",
        )
        began = airflow.trigger("ingest", as_of=as_of, drop=str(drop))["run_after"]
        peak = 0

        def has_ended() -> bool:
            nonlocal peak
            time.sleep(2)  # Asking takes time from the night.
            for process in processes.family(servers):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            return any(run["end_date"] for run in airflow.runs("score"))

        processes.wait_until(has_ended, "the night", 3600)
        run = airflow.finished_run("score", 1)
    finally:
        processes.kill(servers)
    if run["state"] != "success":
        raise RuntimeError(f"The night failed. See the logs under {workspace / '.nesydrop/airflow'}.")
    took = datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(began)
    return Timing(took.total_seconds(), peak / 1e9, "")
