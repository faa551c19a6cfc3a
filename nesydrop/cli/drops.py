"""Commands that write a drop."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from nesydrop.cli.options import AsOf, open_workspace

app = typer.Typer()

Folder = Annotated[
    Path, typer.Argument(metavar="DIR", file_okay=False, help="Folder to write the seven tables to.")
]


@app.command()
def download(
    folder: Folder,
    url: Annotated[str | None, typer.Option(help="Address of a mirror of the published zip.")] = None,
) -> None:
    """Fetch the real OULAD (47 MB, CC BY 4.0) and verify its checksums."""
    from nesydrop.tables.sources import oulad

    oulad.download(folder, url or oulad.URL)
    typer.echo(f"OULAD is in {folder}, verified. Try: nesydrop run {folder} --as-of 2014-11-26")


@app.command()
def export(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="moodle, canvas, or a folder of SQL files.")
    ],
    drop: Annotated[
        str, typer.Argument(metavar="DROP", help="A folder or s3:// prefix, the same each night.")
    ],
    as_of: AsOf = None,
    outcomes: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Results from a records system.")
    ] = None,
) -> None:
    """Write a drop from the database at NESYDROP_SOURCE_URL.

    It asks only for new days of the log, and keeps what the database has since deleted.
    """
    from nesydrop.pipeline.extraction import export

    workspace = open_workspace()
    export(workspace, source, drop, workspace.as_of(as_of), outcomes)


@app.command()
def simulate(
    folder: Folder,
    modules: Annotated[
        int | None, typer.Option(min=1, help="Modules in each presentation. [default: 2, or 5 on a campus]")
    ] = None,
    students: Annotated[int, typer.Option(min=1, help="Students in each cohort.")] = 200,
    presentations: Annotated[int, typer.Option(min=1, max=50, help="A year apart; the last is running.")] = 3,
    resources: Annotated[int, typer.Option(min=1, help="Resources in each cohort.")] = 60,
    activity: Annotated[float, typer.Option(min=0, help="Scales how often students log in.")] = 1.0,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same university.")] = 0,
    as_of: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Last day of the data. [default: yesterday]"),
    ] = None,
    latest_start: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m"],
            metavar="YYYY-MM",
            help="Month in which the last presentation starts. Fix it to see one university on several "
            "nights. [default: two to three months before the as-of date]",
        ),
    ] = None,
    file_format: Annotated[Literal["csv", "parquet"], typer.Option("--format", help="Of the files.")] = "csv",
    campus: Annotated[
        bool,
        typer.Option(
            "--campus", help="Short terms with a break, titles, dates and a roster, in Moodle's words."
        ),
    ] = False,
) -> None:
    """Write a simulated university, with finished presentations and a running one."""
    from nesydrop.tables.campus import simulate_campus
    from nesydrop.tables.simulation import simulate

    courses = (simulate_campus if campus else simulate)(
        folder,
        modules=modules or (5 if campus else 2),
        students=students,
        presentations=presentations,
        resources=resources,
        activity=activity,
        seed=seed,
        as_of=as_of.date() if as_of else None,
        latest_start=latest_start.date() if latest_start else None,
        file_format=file_format,
    )
    typer.echo(f"Wrote {len(courses)} simulated cohorts of {students:,} students to {folder}.")
