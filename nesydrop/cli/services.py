"""Commands that run a workspace's local services."""

import typer

app = typer.Typer()
