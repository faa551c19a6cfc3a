"""Commands of a night's work, from a drop to published reports."""

from pathlib import Path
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

    _report(score_night(open_workspace(), as_of, out), out)


@app.command()
def contacts(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Parquet or xlsx.")],
) -> None:
    """Record what staff did, for later nights to honour.

    The columns are code_module, code_presentation, id_student, date and outcome (contacted, dismissed or
    opted_out). Handing in the same rows again changes nothing.
    """
    from nesydrop.pipeline.caseload_records import record_contacts

    rows, new = record_contacts(open_workspace(), file)
    typer.echo(f"Recorded {new:,} new of {rows:,} rows. The next scoring honours them.")


def _report(night: "Night", out: Path | None) -> None:
    for cohort, reason in night["held_back"].items():
        typer.echo(f"{cohort} is held back: {reason}.", err=True)
    if night["published"]:
        typer.echo(
            f"Published {', '.join(night['published'])} as of {night['as_of']}.\n"
            f"{night['students']:,} students, {night['at_risk']:,} at risk, {night['raised']:,} raised.\n"
            f"Index: {night['index_url']}"
        )
        if out:
            typer.echo(f"Also in {out}: index.html, scores.csv and interventions.csv.")
    if night["failed"]:
        failures = (f"{cohort}: {reason}" for cohort, reason in night["failed"].items())
        raise NesyDropError("\n- ".join(["Part of the night failed.", *failures]))
