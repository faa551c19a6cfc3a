"""Commands that train models and choose the one that serves."""

from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import AsOf, open_workspace, write_json

app = typer.Typer()


@app.command()
def train(
    as_of: AsOf = None,
    force: Annotated[bool, typer.Option("--force", help="Train even if nothing has changed.")] = False,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the held-out metrics as JSON.")
    ] = None,
) -> None:
    """Train, evaluate and register a challenger.

    It learns from the presentations that had finished by the as-of date. It serves only once promoted.
    """
    from nesydrop.pipeline.retraining import train

    result = train(open_workspace(), as_of, force=force)
    number, figures = result["model_version"], result["metrics"]
    write_json(metrics, figures)
    if result["trained"]:
        typer.echo(f"Registered version {number}. `nesydrop promote` puts it through the gate.")
    else:
        typer.echo(f"Version {number} was trained on the same data and settings. --force trains again.")
    if "held_out_auc" in figures:
        typer.echo(
            f"On held-out students: mean AUC {figures['held_out_auc']:.3f}, "
            f"calibration error {figures['held_out_calibration_error']:.3f}."
        )
    typer.echo(f"MLflow run: {result['run_url']}")


@app.command()
def promote(
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the newest.")] = None,
) -> None:
    """Make a challenger the champion, if it passes the gate.

    Exits 1, with the reasons, if it is refused.
    """
    from nesydrop.pipeline.promotion import promote

    typer.echo(promote(open_workspace(), version)["message"])


@app.command()
def rollback(
    to: Annotated[
        int | None, typer.Option(metavar="VERSION", min=1, help="An earlier champion. By default, the last.")
    ] = None,
) -> None:
    """Make the previous champion serve again."""
    from nesydrop.pipeline.promotion import rollback

    typer.echo(rollback(open_workspace(), to)["message"])
