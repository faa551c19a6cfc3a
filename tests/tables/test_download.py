import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.tables.sources.oulad import download


@pytest.fixture(scope="module")
def mirror(tmp_path_factory, clean_drop):
    folder = tmp_path_factory.mktemp("mirror")
    shutil.make_archive(folder / "whole", "zip", clean_drop)
    (folder / "cut.zip").write_bytes((folder / "whole.zip").read_bytes()[:-300])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def checksums(clean_drop, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in clean_drop.glob("*.csv")}


def test_verified_files_are_kept_and_not_fetched_again(mirror, checksums, clean_drop, tmp_path):
    download(tmp_path, f"{mirror}/whole.zip", checksums)
    download(tmp_path, f"{mirror}/absent.zip", checksums)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {
        p.name: p.read_bytes() for p in clean_drop.glob("*.csv")
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [("whole.zip", "wrong checksum"), ("cut.zip", "cannot be unpacked"), ("absent.zip", "404")],
)
def test_a_failed_download_leaves_nothing(name, cause, mirror, checksums, tmp_path):
    with pytest.raises(NesyDropError, match=cause):
        download(tmp_path, f"{mirror}/{name}", checksums | {"vle.csv": "0"})
    assert not list(tmp_path.iterdir())


def test_other_tables_in_the_folder_are_not_overwritten(mirror, checksums, tmp_path):
    (tmp_path / "courses.csv").write_text("ours")
    with pytest.raises(NesyDropError, match=r"different courses\.csv"):
        download(tmp_path, f"{mirror}/whole.zip", checksums)
    assert (tmp_path / "courses.csv").read_text() == "ours"
