import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import open_store


def test_what_is_written_is_read_and_what_is_not_is_none(store):
    store.write("a/b c%2F.txt", b"text")
    assert store.read("a/b c%2F.txt") == b"text"
    assert store.read("a/other") is None
    assert store.read_json("a/other") is None


def test_a_prefix_is_a_whole_folder(store):
    for key in ("exports/A/1", "exports/A/deep/2", "exports/AB/3"):
        store.write(key, b"12")
    assert [(entry.key, entry.size) for entry in store.list("exports/A")] == [
        ("exports/A/1", 2),
        ("exports/A/deep/2", 2),
    ]
    assert store.folders("exports") == ["A", "AB"]
    store.delete("exports/A")
    assert [entry.key for entry in store.list()] == ["exports/AB/3"]
    assert store.folders("exports") == ["AB"]


def test_a_folder_goes_up_twice_and_comes_down_the_same(store, tmp_path):
    (tmp_path / "up/inner").mkdir(parents=True)
    (tmp_path / "up/inner/file").write_text("inner")
    (tmp_path / "up/manifest.json").write_text("{}")
    store.upload(tmp_path / "up", "there")
    store.upload(tmp_path / "up", "there")
    store.download("there", tmp_path / "down")
    assert (tmp_path / "down/inner/file").read_text() == "inner"
    assert [entry.key for entry in store.list()] == ["there/inner/file", "there/manifest.json"]


def test_an_update_that_loses_a_race_is_applied_to_the_winner(bucket):
    store, rivals = open_store(bucket), [["second"], ["first"]]

    def add(record):
        if rivals:
            store.write_json("list", {"items": rivals.pop()})
        return {"items": [*(record or {"items": []})["items"], "mine"]}

    store.update_json("list", add)
    assert store.read_json("list") == {"items": ["second", "mine"]}


def test_concurrent_updates_of_a_folder_lose_nothing(tmp_path):
    def count(_):
        open_store(str(tmp_path)).update_json("n", lambda record: {"n": (record or {"n": 0})["n"] + 1})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(20)))
    assert open_store(str(tmp_path)).read_json("n") == {"n": 20}


def test_a_listing_goes_on_past_its_first_page(bucket):
    store = open_store(bucket)
    store.client.meta.events.register(
        "before-parameter-build.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=2)
    )
    for number in range(5):
        store.write(f"p/{number}/file", b"")
    assert len(store.list("p")) == 5
    assert store.folders("p") == list("01234")


def test_a_failed_request_is_retried(bucket):
    from botocore.exceptions import ConnectionClosedError

    store, faults = open_store(bucket), [ConnectionClosedError(endpoint_url="")]

    def drop_connection(**_):
        if faults:
            raise faults.pop()

    store.client.meta.events.register("before-send.s3.PutObject", drop_connection)
    store.write("key", b"kept")
    assert not faults
    assert store.read("key") == b"kept"


def test_a_page_is_stored_so_that_a_browser_shows_it(bucket):
    store = open_store(bucket)
    store.write("report.html", b"")
    assert store.client.head_object(Bucket=store.bucket, Key="report.html")["ContentType"] == "text/html"


def test_published_folders_are_as_readable_as_the_store(tmp_path):
    (private := tmp_path / "private").mkdir(mode=0o700)
    (private / "file").touch()
    before = os.umask(0o027)
    try:
        open_store(str(tmp_path / "store")).upload(private, "exports/edition")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "store/exports/edition").stat().st_mode) == 0o750


def test_a_record_of_another_format_is_refused(store):
    store.write("record", b'{"format": 99}')
    with pytest.raises(NesyDropError, match="has format 99"):
        store.read_json("record")


def test_an_outage_is_told_from_a_wrong_bucket(bucket, dead_address, monkeypatch):
    with pytest.raises(NesyDropError, match="Check the bucket's name") as wrong:
        open_store("s3://no-such-bucket").read("key")
    assert not isinstance(wrong.value, ServiceDown)
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_address)
    with pytest.raises(ServiceDown):
        open_store(bucket).read("key")


def test_another_kind_of_address_is_refused():
    with pytest.raises(NesyDropError, match="Expected a folder or s3://"):
        open_store("gs://bucket")


@pytest.mark.parametrize("store", ["s3"], indirect=True)
def test_a_pointer_moves_on_a_server_that_refuses_a_quoted_tag(store):
    def as_ceph_does(params, **_):
        if '"' in params.get("IfMatch", ""):
            params["IfMatch"] = "matches nothing"

    store.client.meta.events.register("before-parameter-build.s3.PutObject", as_ceph_does)
    store.write("latest", b"old")
    store.update("latest", lambda _: b"new")
    assert store.read("latest") == b"new"
