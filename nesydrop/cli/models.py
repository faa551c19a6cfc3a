"""Commands that train models and choose the one that serves."""

import typer

app = typer.Typer()
