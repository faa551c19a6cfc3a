"""The `nesydrop` command."""

import atexit
import gc
import logging
import re
import sys
import traceback

import typer

from nesydrop.cli import drops, models, nights, privacy, workspace
from nesydrop.errors import NesyDropError

EXTRAS = {
    "great_expectations": "ingest",
    "python_calamine": "ingest",
    "psycopg": "export",
    "pymysql": "export",
    "lime": "explain",
    "shap": "explain",
    "lightgbm": "evaluate",
    "matplotlib": "evaluate",
    "xgboost": "study",
    "airflow": "airflow",
    "supervisor": "airflow",
}
"""The extra that brings each optional library."""
FULL_DISK = "No space left on device|Disk quota exceeded|database or disk is full"

app = typer.Typer(
    help="Tell tutors which students are likely to fail or withdraw, why, and what to do.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (workspace, drops, nights, models, privacy):
    app.add_typer(group.app)


def main() -> None:
    # The libraries hold millions of objects. Searching them for cycles, often and again at exit, would take a
    # fifth of a night.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("nesydrop")
    log.addHandler(handler := logging.StreamHandler())
    handler.addFilter(_without_needless_traceback)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except Exception as error:
        if not (message := _plain_message(error)):
            raise
        sys.exit(f"Error: {message}")


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and record.exc_info[1] and (message := _plain_message(record.exc_info[1])):
        record.msg, record.args, record.exc_info = f"{record.getMessage()} {message}", (), None
    return True


def _plain_message(error: BaseException) -> str | None:
    """What to tell the user, unless the error is a bug."""
    # Each library wraps a full disk in an error of its own.
    if re.search(FULL_DISK, "".join(traceback.format_exception(error))):
        return (
            f"A disk is full: {error}\nFree some space for the workspace, the store and the output, and run "
            "again. What was published is whole. `.nesydrop/cache` can be deleted."
        )
    if isinstance(error, ModuleNotFoundError) and (library := str(error.name).partition(".")[0]) in EXTRAS:
        return f"This needs {library}. Install NeSy-Drop with its `{EXTRAS[library]}` extra."
    return str(error) if isinstance(error, NesyDropError | OSError) else None
