"""Commands that lay out and inspect a workspace."""

import typer

app = typer.Typer()
