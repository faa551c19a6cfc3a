"""Commands of a night's work, from a drop to published reports."""

import typer

app = typer.Typer()
