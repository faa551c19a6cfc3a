import os
from datetime import UTC, datetime

import pytest

from nesydrop.pipeline.arrival import check_arrival
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.services.store import open_store
from tests.pipeline.workspaces import with_settings


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.delenv("NESYDROP_DROP", raising=False)
    return init_workspace(tmp_path)


def deliver(folder, written=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "studentVle.csv").touch()
    if written:
        os.utime(folder / "studentVle.csv", (written.timestamp(),) * 2)


def test_a_drop_is_ready_once_it_has_settled_or_is_marked_complete(bare):
    assert "has not arrived" in check_arrival(bare, "2024-12-10")["reason"]
    deliver(drop := bare.root / "data/drop")
    assert "may still be being uploaded" in check_arrival(bare, "2024-12-10")["reason"]
    (drop / "_SUCCESS").touch()
    assert check_arrival(bare, "2024-12-10") | {"reason": ""} == {
        "ready": True,
        "drop": str(drop),
        "reason": "",
    }
    os.utime(drop / "_SUCCESS", (0, 0))
    deliver(drop, datetime(2024, 12, 11, 1, tzinfo=UTC))
    assert "since its _SUCCESS" in check_arrival(bare, "2024-12-10")["reason"]
    (drop / "_SUCCESS").unlink()
    assert check_arrival(bare, "2024-12-10")["ready"]
    (drop / "vle.csv.part").touch()
    assert "still being uploaded" in check_arrival(bare, "2024-12-10")["reason"]


@pytest.mark.parametrize("pattern", ["data/drop", "data/{as_of}"])
def test_a_marker_that_overtook_a_table_leaves_the_drop_to_settle(bare, pattern):
    drop = bare.root / pattern.format(as_of="2024-12-10")
    deliver(drop)
    (drop / "_SUCCESS").touch()
    os.utime(drop / "_SUCCESS", (datetime(2024, 12, 11, 1, tzinfo=UTC).timestamp(),) * 2)
    assert "may still be being uploaded" in check_arrival(bare, "2024-12-10", pattern)["reason"]
    deliver(drop, datetime(2024, 12, 11, 1, 5, tzinfo=UTC))
    assert check_arrival(bare, "2024-12-10", pattern)["ready"]


def test_yesterdays_drop_is_not_tonights_in_the_configured_time_zone(bare):
    deliver(bare.root / "data/drop", datetime(2024, 12, 10, 20, tzinfo=UTC))
    assert "before 2024-12-10 had ended" in check_arrival(bare, "2024-12-10")["reason"]
    assert check_arrival(with_settings(bare, operations={"time_zone": "Asia/Tokyo"}), "2024-12-10")["ready"]


def test_a_dated_prefix_on_s3_is_found(bare, bucket, monkeypatch):
    monkeypatch.setenv("NESYDROP_DROP", f"{bucket}/drops/{{as_of}}")
    for name in ("studentVle.csv", "_SUCCESS"):
        open_store(bucket).write(f"drops/2024-12-10/{name}", b"")
    assert check_arrival(bare, "2024-12-10")["drop"] == f"{bucket}/drops/2024-12-10"
    assert [check_arrival(bare, day)["ready"] for day in ("2024-12-10", "2024-12-11")] == [True, False]
