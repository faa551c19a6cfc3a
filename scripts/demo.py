"""`make demo`: one night through the real DAGs, in a workspace of its own, with no server."""

import csv
import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from rich.console import Console
from rich.padding import Padding

from nesydrop.cohorts.labels import results_are_in
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.data import read_any_drop
from nesydrop.pipeline.out_folder import copy_night
from nesydrop.pipeline.workspace import Workspace, init_workspace
from nesydrop.services.local_stack import DEPLOYMENT_VARIABLES, airflow_environment
from nesydrop.tables.campus import simulate_campus
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import LEAD_DAYS

SIMULATED_AS_OF = date(2025, 12, 10)
REPLAYED_DAY = 56
ROWS_SHOWN = 4

console = Console(markup=False, highlight=False)


def demo(
    data: Annotated[str | None, typer.Option(help="A drop. Without one, a university is simulated.")] = None,
    as_of: Annotated[str | None, typer.Option(help="By default, chosen from the data.")] = None,
    folder: Annotated[Path, typer.Option(help="Where the demo's files go.")] = Path("demo"),
) -> None:
    for name in [name for name in os.environ if name.startswith(DEPLOYMENT_VARIABLES)]:
        del os.environ[name]
    folder = folder.resolve()
    with TemporaryDirectory() as scratch:
        blank = init_workspace(Path(scratch))
        if data is None:
            drop = str(folder / "simulated")
            with console.status("Simulating a university"):
                simulate_campus(Path(drop), as_of=SIMULATED_AS_OF, latest_start=date(2025, 10, 1))
        else:
            drop = data if data.startswith("s3://") else str(Path(data).expanduser().resolve())
        with console.status(f"Reading {drop}"):
            dataset = read_any_drop(blank, drop, blank.root / "dataset")
        night = blank.as_of(as_of) if as_of else min(night_worth_showing(dataset), blank.as_of())

    # Each drop and date gets its own workspace, because ingest compares a drop with the one before it.
    workspace = init_workspace(folder / f"{night}-{dataset.version[:8]}")
    console.print(f"The night of {night}, for {data or 'a simulated university'}")
    run_dags(workspace, drop, night)
    out = workspace.root / "out"
    copy_night(workspace, night, out)
    show_interventions(out / "interventions.csv")
    for label, path in {
        "Reports for tutors": out / "index.html",
        "Interventions": out / "interventions.csv",
        "Risks and reasons": out / "scores.csv",
        "Workspace": workspace.root,
    }.items():
        console.print(f"{label:20}{path}", soft_wrap=True)


def night_worth_showing(dataset: Dataset) -> date:
    """The latest presentation's last day of clicks, or an early day of it if it is over."""
    begun = [course for course in dataset.courses if any(dataset.entry(course.name).daily_clicks[LEAD_DAYS:])]
    latest = max(begun or dataset.courses, key=lambda course: course.start)
    clicks = dataset.entry(latest.name).daily_clicks[LEAD_DAYS:]
    last_day = max((day for day, count in enumerate(clicks) if count), default=0)
    is_over = last_day >= latest.length - 7 or results_are_in(dataset.students(latest.name))
    return latest.date_of(min(last_day, REPLAYED_DAY) if is_over else last_day)


def run_dags(workspace: Workspace, drop: str, night: date) -> None:
    log = workspace.root / "airflow.log"
    command = [sys.executable, Path(__file__).with_name("run_dags.py"), log]
    command += [json.dumps({"as_of": night.isoformat(), "drop": drop}), "ingest", "retrain", "score"]
    environment = os.environ | airflow_environment(workspace.root, workspace.state / "demo-airflow")
    if subprocess.call(command, env=environment):
        raise NesyDropError(f"The night did not finish. Airflow's log is {log}.")


def show_interventions(path: Path) -> None:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (int(row["priority"]), -float(row["risk"])))
    console.print(f"\n{len(rows):,} students are at risk. The list begins:\n")
    for row in rows[:ROWS_SHOWN]:
        student = f"{row['code_module']}_{row['code_presentation']} student {row['id_student']}"
        route = f"{row['intervention']} ({row['severity']})"
        console.print(f"{student}: risk {float(row['risk']):.2f}, {route}", style="bold")
        console.print(Padding(f"Why: {row['reason']}\nDo:  {row['action']}", (0, 0, 1, 2), expand=False))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(demo)
    try:
        app()
    except NesyDropError as error:
        sys.exit(f"Error: {error}")
