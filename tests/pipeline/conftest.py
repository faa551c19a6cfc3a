import pytest

from nesydrop.pipeline.workspace import Workspace
from tests.pipeline.workspaces import served, workspace  # noqa: F401
from tests.services.s3_server import bucket, dead_address, s3_endpoint  # noqa: F401


@pytest.fixture
def served_from_s3(served, bucket, monkeypatch):  # noqa: F811
    """The same, with the store moved to S3."""
    monkeypatch.setenv("NESYDROP_STORE", f"{bucket}/store")
    moved = Workspace.open(served.root)
    for name in ("caseload", "data", "dvc", "exports", "latest", "models", "nights", "scores"):
        moved.store.upload(served.state / "store" / name, name)
    return moved
