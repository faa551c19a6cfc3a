"""Commands that measure a model."""

import typer

app = typer.Typer()
