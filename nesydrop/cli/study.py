"""The command that reproduces the paper."""

import typer

app = typer.Typer()
