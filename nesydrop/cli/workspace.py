"""Commands that lay out and inspect a workspace."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import open_workspace

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Made if absent.")],
) -> None:
    """Lay out a workspace: settings, DAGs, DVC stages and suites.

    Files that are already there are kept.
    """
    from nesydrop.pipeline.workspace import init_workspace

    typer.echo(
        f"The workspace is {init_workspace(folder).root}. To try it there:\n"
        "  nesydrop simulate data/drop\n"
        "  nesydrop run data/drop --out out"
    )


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False) -> None:
    """Show the current data version, the models and the last night."""
    from nesydrop.pipeline.status import status, status_text

    state = status(open_workspace())
    typer.echo(json.dumps(state, indent=1) if as_json else status_text(state))
