import shutil
from pathlib import Path

import pytest

from nesydrop.pipeline.workspace import Workspace
from tests.cli.conftest import nesydrop  # noqa: F401


@pytest.fixture
def released(tmp_path):
    """A workspace as 0.1.0 left it: two nights, a champion, raises and contacts. See make_workspace.py."""
    root = tmp_path / "university"
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.tar.xz"), root, filter="data")
    return Workspace.open(root)


@pytest.fixture
def released_drop(released):
    """The drop that it ingested, which reaches 2014-11-27."""
    (version,) = released.versions.stored()
    released.versions.open(version).write_drop(released.root / "data/drop")
    return released.root / "data/drop"
