"""Commands about one student's score."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from nesydrop.cli.options import AsOf, open_workspace
from nesydrop.errors import NesyDropError

app = typer.Typer()

Cohort = Annotated[str, typer.Argument(metavar="COHORT", help="A module and presentation, as CCC_2014J.")]
Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id_student.")]


@app.command()
def explain(
    cohort: Cohort,
    student: Student,
    as_of: AsOf = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write the student's card.")
    ] = None,
) -> None:
    """Show one student's risk, reasons, rule chain, LIME, SHAP and plan."""
    from nesydrop.pipeline.one_student import explain
    from nesydrop.reports.student_view import student_text, write_student_page

    workspace = open_workspace()
    night, explanation = explain(workspace, cohort, student, workspace.as_of(as_of))
    typer.echo(student_text(night, explanation))
    if html:
        write_student_page(night, explanation, html)


@app.command()
def reproduce(
    cohort: Cohort,
    student: Student,
    as_of: AsOf = None,
    data_version: Annotated[str | None, typer.Option(metavar="VERSION", help="From the row.")] = None,
    model_version: Annotated[int | None, typer.Option(metavar="VERSION", help="From the row.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Write the tables, model and settings here."),
    ] = None,
) -> None:
    """Fetch what an exported row was made from, and score it again.

    With NESYDROP_STORE and MLFLOW_TRACKING_URI set, it needs no workspace. Exits 1 if the risks differ.
    """
    from nesydrop.pipeline.lineage import reproduce
    from nesydrop.pipeline.workspace import NoWorkspace, Workspace
    from nesydrop.settings import Settings

    with TemporaryDirectory() as cache:
        try:
            workspace = open_workspace()
        except NoWorkspace:
            if not (os.environ.get("NESYDROP_STORE") and os.environ.get("MLFLOW_TRACKING_URI")):
                raise
            workspace = Workspace(Path(cache), Settings())
        day = workspace.as_of(as_of)
        result = reproduce(
            workspace, cohort, student, day, data_version=data_version, model_version=model_version, out=out
        )
    typer.echo(
        f"Data version {result.data_version}, model version {result.model_version}.\n"
        f"Exported risk {result.exported:.6f}, reproduced {result.reproduced:.6f}. The largest difference "
        f"among the cohort's {result.students:,} students is {result.largest_difference:.1e}."
    )
    if not result.agrees:
        raise NesyDropError(
            f"The scores differ. The export was made by nesydrop {result.release}: try with that."
        )
