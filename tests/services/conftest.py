import pytest

from nesydrop.services.store import open_store
from tests.services.s3_server import bucket, dead_address, s3_endpoint  # noqa: F401


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    on_s3 = request.param == "s3"
    return open_store(f"{request.getfixturevalue('bucket')}/a prefix" if on_s3 else str(tmp_path / "store"))
