import os
import shutil

import pytest

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.services.drops import DropIncomplete, list_drop, local_drop
from nesydrop.services.store import open_store
from nesydrop.settings import TableSettings


def fetched(location, scratch, **limits):
    with local_drop(str(location), scratch, TableSettings(**limits)) as local:
        return local


def test_an_s3_prefix_is_fetched_without_its_stray_files(bucket, drop, tmp_path):
    open_store(bucket).upload(drop, "night/nested")
    open_store(bucket).write("night/photo.png", b"")
    tables = {f"nested/{name}": digest for name, digest in checksums(drop).items() if name.endswith(".csv")}
    assert checksums(fetched(f"{bucket}/night/", tmp_path)) == tables


def test_a_zip_on_s3_is_fetched(bucket, tmp_path):
    open_store(bucket).write("night.zip", b"zip")
    assert fetched(f"{bucket}/night.zip", tmp_path).read_bytes() == b"zip"


def test_a_drop_past_the_limit_is_refused_before_it_is_fetched(bucket, drop, tmp_path):
    open_store(bucket).upload(drop, "night")
    with pytest.raises(NesyDropError, match="max_gigabytes"):
        fetched(f"{bucket}/night", tmp_path, max_gigabytes=1e-6)
    assert not list(tmp_path.iterdir())


def test_an_empty_prefix_is_named(bucket, tmp_path):
    with pytest.raises(NesyDropError, match="nothing does not exist"):
        fetched(f"{bucket}/nothing", tmp_path)


def test_an_unfinished_multipart_upload_is_seen(bucket, drop):
    store = open_store(bucket)
    store.upload(drop, "night")
    store.client.create_multipart_upload(Bucket=store.bucket, Key="night/studentVle_2.csv")
    assert [entry.key for entry in open_store(f"{bucket}/night").uploads_in_progress()] == [
        "studentVle_2.csv"
    ]


@pytest.mark.parametrize("name", ["studentVle.csv.filepart", "vle.csv.part", ".studentVle.csv.Xa91bQ"])
def test_a_table_on_its_way_stops_the_reading_until_it_is_debris(drop, tmp_path, name):
    copy = shutil.copytree(drop, tmp_path / "drop")
    (copy / "notes.tmp").touch()
    (copy / name).touch()
    with pytest.raises(DropIncomplete, match=name):
        fetched(copy, tmp_path)
    os.utime(copy / name, (0, 0))
    assert not list_drop(str(copy)).uploading
