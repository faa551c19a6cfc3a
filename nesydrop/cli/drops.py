"""Commands that write a drop."""

import typer

app = typer.Typer()
