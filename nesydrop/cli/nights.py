"""Commands of a night's work, from a drop to published reports and one student's score."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from nesydrop.cli.options import AsOf, Drop, Out, Override, open_workspace, write_json
from nesydrop.errors import NesyDropError

if TYPE_CHECKING:
    from nesydrop.pipeline.nights import Night

app = typer.Typer()


@app.command()
def run(drop: Drop, as_of: AsOf = None, out: Out = None, override: Override = None) -> None:
    """Do a whole night: ingest, train and promote if due, and score."""
    from nesydrop.pipeline.whole_night import run_night

    _report(run_night(open_workspace(), drop, as_of, out, override), out)


@app.command()
def validate(drop: Drop, as_of: AsOf = None) -> None:
    """Check a drop and write the report. Exits 1 if it is refused."""
    from nesydrop.pipeline.ingestion import validate

    validate(open_workspace(), drop, as_of)


@app.command()
def ingest(
    drop: Drop,
    as_of: AsOf = None,
    override: Override = None,
    receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the data version as JSON.")
    ] = None,
) -> None:
    """Validate a drop, then store it as the current data version.

    A refused drop changes nothing.
    """
    from nesydrop.pipeline.ingestion import ingest

    write_json(receipt, {"data_version": ingest(open_workspace(), drop, as_of, override)["data_version"]})


@app.command()
def score(as_of: AsOf = None, out: Out = None) -> None:
    """Score, explain, route and publish every running cohort.

    Exits 1 if a cohort fails, after publishing the others.
    """
    from nesydrop.pipeline.whole_night import score_night

    workspace = open_workspace()
    _report(score_night(workspace, workspace.as_of(as_of), out), out)


@app.command()
def contacts(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Parquet or xlsx.")],
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="The store's record was lost, and FILE holds every opt-out.")
    ] = False,
) -> None:
    """Record what staff did, as each night does with the store's inbox/.

    The columns are code_module, code_presentation, id_student, date and outcome (contacted, no_reply,
    referred, dismissed, opted_out, opted_in or undo), and optionally staff and note. Handing in the same rows
    again changes nothing. Exits 1 if a row is faulty, after recording the others.
    """
    from nesydrop.pipeline.contacts import record_contacts
    from nesydrop.pipeline.fixed_addresses import honour_contacts

    workspace = open_workspace()
    rows, new, faults = record_contacts(workspace, file, rebuild=rebuild)
    honour_contacts(workspace.store)
    typer.echo(
        f"Recorded {new:,} new of {rows:,} rows. Opt-outs hold at once, and the rest from the next scoring."
    )
    if faults:
        raise NesyDropError("\n- ".join([f"{file} also has faulty rows.", *faults]))


@app.command()
def impact(
    as_of: AsOf = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help="Write report.html, impact.json and cases.csv here."
        ),
    ] = None,
) -> None:
    """Report what became of the cases, the backlog, and any trial's result."""
    from nesydrop.pipeline.impact import report_impact

    published = report_impact(open_workspace(), as_of, out)
    typer.echo(f"{published['cases']:,} cases so far.\nReport: {published['report_url']}")
    if out:
        typer.echo(f"Also in {out}: report.html, impact.json and cases.csv.")


def _report(night: "Night", out: Path | None) -> None:
    from nesydrop.pipeline.stored_plan import COHORTS_SHOWN, bullets

    for heading, reasons in ("Held back", night["held_back"]), ("Check the data of", night["suspect"]):
        if reasons:
            typer.echo(f"{heading}:\n{bullets(reasons)}", err=True)
    if published := night["published"]:
        cohorts = ", ".join(published) if len(published) <= COHORTS_SHOWN else f"{len(published):,} cohorts"
        typer.echo(
            f"Published {cohorts} as of {night['as_of']}.\n"
            f"{night['students']:,} students, {night['at_risk']:,} at risk, {night['raised']:,} raised. "
            f"Open cases: {night['open']:,} with tutors, and {night['check_ins']:,} check-ins."
        )
        if night["starter"]:
            typer.echo("The starter model scored them: trust the order more than the percentages.")
        typer.echo(f"Index: {night['index_url']}")
        if out:
            typer.echo(f"Also in {out}: index.html, scores.csv and interventions.csv.")
    if night["failed"]:
        raise NesyDropError(f"Part of the night failed.\n{bullets(night['failed'])}")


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
    from nesydrop.pipeline.out_folder import make_private_folder
    from nesydrop.reports.tutors.cards import student_text, write_student_page

    workspace = open_workspace()
    if html:
        make_private_folder(html.parent)
    data = explain(workspace, cohort, student, workspace.as_of(as_of))
    typer.echo(student_text(data))
    if html:
        html.touch(0o600)
        write_student_page(data, html)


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
    if not result.agrees and result.erased:
        raise NesyDropError(
            f"The scores differ because {result.erased:,} of the cohort's students have been erased since, "
            "and each risk depends a little on classmates."
        )
    if not result.agrees:
        raise NesyDropError(
            f"The scores differ. The export was made by nesydrop {result.release}: try with that."
        )
