"""A workspace that was moved, or has lost or damaged something, carries on or says how to."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.status import status
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.mlflow.registry import Origin
from tests.pipeline.workspaces import FIRST_NIGHT


def register_again(workspace, version, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/MLmodel").touch()
    with workspace.tracking.run("training", name="again", params={"seed": 1}) as run:
        origin = Origin(**version.model_dump(include=set(Origin.model_fields)))
        return workspace.registry.register(run, tmp_path / "model", origin)


def test_a_copy_has_its_own_models_and_leaves_the_original_alone(served, tmp_path):
    champion, before = served.registry.champion(), checksums(served.state / "store")
    skip = shutil.ignore_patterns("cache")
    copy = Workspace.open(shutil.copytree(served.root, tmp_path / "a copy", ignore=skip))
    register_again(copy, champion, tmp_path)
    assert checksums(served.state / "store") == before
    shutil.rmtree(served.root)
    assert copy.registry.load(copy.registry.champion())
    assert Path(copy.tracking.client.get_model_version_download_uri("nesydrop", "1"), "MLmodel").exists()
    assert Path(status(copy)["data"]["report_url"]).is_relative_to(copy.root)


def test_a_database_that_was_interrupted_while_being_made_is_made_again(workspace, monkeypatch):
    def ctrl_c(*args, **kwargs):
        raise KeyboardInterrupt

    (database := workspace.state / "mlflow.db").unlink()
    with monkeypatch.context() as first, pytest.raises(KeyboardInterrupt):
        first.setattr("alembic.op.add_column", ctrl_c)
        workspace.registry.versions()
    with closing(sqlite3.connect(database)) as half_made:
        assert not half_made.execute("select name from sqlite_master").fetchall()
        half_made.execute("create table experiments (name)")  # As an earlier release may have left it.
    assert Workspace.open(workspace.root).registry.versions() == []


def test_a_damaged_database_says_what_to_do_and_a_lost_one_reuses_no_number(served, workspace, tmp_path):
    first = served.registry.champion()
    skip = shutil.ignore_patterns("cache")
    root = shutil.copytree(served.root, tmp_path / "damaged", ignore=skip)
    whole = (database := root / ".nesydrop/mlflow.db").read_bytes()
    for damaged in (b"rot" * 999, whole[: len(whole) // 2]):
        database.write_bytes(damaged)
        with pytest.raises(NesyDropError, match=r"is damaged.*Restore it from a backup"):
            Workspace.open(root).registry.versions()
    shutil.copy(workspace.state / "mlflow.db", database)
    assert register_again(Workspace.open(root), first, tmp_path).number == 2


def test_a_good_drop_repairs_a_lost_object_and_the_skipped_comparison_is_reported(served, drop):
    shutil.rmtree(served.cache("data"))
    served.store.remove([max(served.store.list("dvc"), key=lambda entry: entry.size).key])
    version = ingest(served, drop, FIRST_NIGHT)["data_version"]
    (alert,) = served.store.list("alerts")
    assert "could not be compared" in served.store.read_json(alert.key)["subject"]
    shutil.rmtree(served.cache("data"))
    assert Workspace.open(served.root).versions.open(version).courses


def test_a_run_is_linked_to_where_mlflow_is_served_now(served):
    served.mlflow_address.write_text("http://127.0.0.1:5055")
    assert served.registry.champion().run_url.startswith("http://127.0.0.1:5055/#/experiments/")
