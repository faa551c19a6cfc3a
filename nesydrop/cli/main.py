"""The `nesydrop` command."""

import atexit
import gc
import logging
import sys

import typer

from nesydrop.cli import drops, models, nights, workspace
from nesydrop.errors import NesyDropError

EXTRAS = {
    "great_expectations": "ingest",
    "python_calamine": "ingest",
    "lime": "explain",
    "shap": "explain",
    "lightgbm": "evaluate",
    "matplotlib": "evaluate",
    "xgboost": "study",
    "airflow": "airflow",
    "supervisor": "airflow",
}
"""The extra that brings each optional library."""

app = typer.Typer(
    help="Tell tutors which students are likely to fail or withdraw, why, and what to do.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (workspace, drops, nights, models):
    app.add_typer(group.app)


def main() -> None:
    # The libraries hold millions of objects. Searching them for cycles, often and again at exit, would take a
    # fifth of a night.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("nesydrop")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except (NesyDropError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get(library := str(error.name).partition(".")[0])):
            raise
        sys.exit(f"Error: This needs {library}. Install NeSy-Drop with its `{extra}` extra.")
