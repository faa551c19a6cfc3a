"""The embedded MLflow database, which appears whole and follows its workspace to any path."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from mlflow import MlflowClient

from nesydrop.errors import NesyDropError
from nesydrop.services.store import Store

ARTIFACTS = "mlflow"
"""The prefix of the store that holds artifacts when there is no server."""


def prepare_database(path: Path, store: Store) -> None:
    with FileLock(path.with_suffix(".lock")):
        try:
            if not _is_complete(path):
                with TemporaryDirectory(dir=path.parent) as scratch:
                    MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments()
                    Path(scratch, "new.db").replace(path)
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                if (finding := database.execute("pragma quick_check").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(finding)
                _point_at(store, database)
        except sqlite3.OperationalError as error:
            raise NesyDropError(f"{path} cannot be used: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise NesyDropError(
                f"{path} is damaged: {error}. Restore it from a backup. Or delete it, which gives up its "
                "models and keeps everything else, and the next night trains again."
            ) from error


def _is_complete(path: Path) -> bool:
    """MLflow adds its default experiment last, so a database without one holds nothing."""
    with closing(sqlite3.connect(path, timeout=60)) as database:
        has_table = database.execute("select 1 from sqlite_master where name = 'experiments'").fetchone()
        return bool(has_table and database.execute("select 1 from experiments").fetchone())


def _point_at(store: Store, database: sqlite3.Connection) -> None:
    """MLflow records absolute paths, and has no call that changes them.

    New runs go to `store`. An old run moves once its files are there too.
    """
    ours = "select experiment_id, name, artifact_location from experiments where name like 'nesydrop-%'"
    for experiment, name, recorded in database.execute(ours).fetchall():
        if recorded != (location := store.url(f"{ARTIFACTS}/{name}")):
            database.execute(
                "update experiments set artifact_location = ? where experiment_id = ?", (location, experiment)
            )
        runs = database.execute(
            "select run_uuid, artifact_uri from runs where experiment_id = ?", [experiment]
        )
        elsewhere = {run: old for run, old in runs if not old.startswith(f"{location}/")}
        for run in elsewhere and elsewhere.keys() & store.folders(f"{ARTIFACTS}/{name}"):
            move = {"run": run, "old": elsewhere[run], "new": f"{location}/{run}/artifacts"}
            database.execute("update runs set artifact_uri = :new where run_uuid = :run", move)
            database.execute(
                "update model_versions set source = replace(source, :old, :new), "
                "storage_location = replace(storage_location, :old, :new) where run_id = :run",
                move,
            )
