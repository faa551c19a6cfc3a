"""Commands that lay out, inspect and serve a workspace."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import open_workspace

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Made if absent.")],
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Replace unedited files, and show how the others differ.")
    ] = False,
) -> None:
    """Lay out a workspace: settings, DAGs, DVC stages and suites.

    Files that are already there are kept, unless you --upgrade them to this release's.
    """
    from nesydrop.shipped import lay_out

    changes = lay_out(folder, upgrade)
    typer.echo(f"The workspace is {folder.resolve()}.")
    if upgrade:
        typer.echo("\n".join(changes) or "It is up to date.")
    else:
        typer.echo("To try it there:\n  nesydrop simulate data/drop\n  nesydrop run data/drop --out out")


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False) -> None:
    """Show the current data version, the models and the last night."""
    from nesydrop.pipeline.status import status, status_text

    state = status(open_workspace())
    typer.echo(json.dumps(state, indent=1) if as_json else status_text(state))


@app.command()
def audit(as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False) -> None:
    """Show who promoted, declined, rolled back, overrode, disclosed or erased, and when (UTC)."""
    from nesydrop.pipeline.audit import audit_log

    entries = audit_log(open_workspace())
    lines = [f"{it['time'][:19]}  {it['action']:<10}  {it['who']}  {it['detail']}" for it in entries]
    typer.echo(json.dumps(entries, indent=1) if as_json else "\n".join(lines) or "Nothing is recorded yet.")


@app.command()
def services(
    airflow_port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Airflow's UI.")] = 8080,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="The port of MLflow's UI.")] = 5000,
) -> None:
    """Run Airflow and the MLflow UI for this workspace, on loopback, until Ctrl-C."""
    from nesydrop.services.local_stack import HOST, USER, LocalServers

    for library in ("airflow", "supervisor"):  # They run in processes of their own.
        if not find_spec(library):
            raise ModuleNotFoundError(name=library)
    workspace = open_workspace()
    servers = LocalServers(
        workspace.root, workspace.state / "airflow", workspace.tracking_uri, airflow_port, mlflow_port
    )

    def announce() -> None:
        if "MLflow" in servers.ports:
            workspace.tracking.client.search_experiments()  # Its server must find the database ready.
            workspace.mlflow_address.write_text(f"http://{HOST}:{mlflow_port}")
        for name, port in servers.ports.items():
            typer.echo(f"{name:8} http://{HOST}:{port}")
        typer.echo(f"Sign in  as {USER}, with the password in {servers.password_file}")
        typer.echo(f"Logs     {servers.logs}")
        typer.echo("The servers take a few seconds to start. Ctrl-C stops them.")

    servers.serve(announce)
