"""Runs DAGs in turn in one process, with no scheduler: run_dags.py LOG CONF_JSON DAG...

Sensors count as satisfied and nothing is retried. Airflow's output goes to LOG, and progress to the terminal.
"""

import gc
import json
import os
import sys
from pathlib import Path
from typing import Any, TextIO


def divert_output(log: Path) -> TextIO:
    """Send this process's output to `log`, and return the terminal."""
    terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    return terminal


def run_dags(names: list[str], conf: dict[str, str], terminal: TextIO) -> bool:
    from airflow.dag_processing.dagbag import BundleDagBag
    from airflow.utils.db import initdb

    def announce(context: Any) -> None:
        task = context["ti"]
        print(
            f"  {task.dag_id}.{task.task_id}",
            *context["task"].op_kwargs.get("cohorts", ())[:1],
            file=terminal,
        )

    def explain_failure(context: Any) -> None:
        print(context.get("exception"), file=terminal)

    initdb()
    folder = Path(os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
    dags = BundleDagBag(dag_folder=folder, bundle_path=folder).dags
    for name in names:
        for task in dags[name].tasks:
            settings = {"retries": 0, "on_execute_callback": [announce]}
            for setting, value in (settings | {"on_failure_callback": [explain_failure]}).items():
                setattr(task, setting, value)
        if dags[name].test(run_conf=conf, mark_success_pattern="wait_for_.*").state != "success":
            return False
    return True


if __name__ == "__main__":
    gc.set_threshold(100_000)  # As the command does.
    log, conf, *names = sys.argv[1:]
    sys.exit(0 if run_dags(names, json.loads(conf), divert_output(Path(log))) else 1)
