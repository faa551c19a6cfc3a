import stat
from pathlib import Path

import pytest

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.out_folder import check_out_folder, copy_night
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT


def test_it_is_private_to_its_owner_and_can_be_filled_again(served, tmp_path):
    copy_night(served, FIRST_NIGHT, out := tmp_path / "out")
    before = checksums(out)
    copy_night(served, FIRST_NIGHT, out)
    assert checksums(out) == before
    assert {"scores.csv", "cases.csv", f"{COHORTS[0]}/report.html"} <= set(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (out, *out.rglob("*"))} == {0o600, 0o700}


@pytest.mark.parametrize("name", ["index.html", "scores.csv", f"{COHORTS[1]}/report.html", COHORTS[1]])
def test_a_file_of_the_owners_is_never_overwritten(served, tmp_path, name):
    (own := tmp_path / "out" / name).parent.mkdir(parents=True)
    own.write_text("Mine")
    with pytest.raises(NesyDropError, match=f"did not write.*{name}"):
        copy_night(served, FIRST_NIGHT, tmp_path / "out")
    assert (list(checksums(tmp_path / "out")), own.read_text()) == ([name], "Mine")


def test_an_edited_file_is_the_owners(served):
    with (served.root / "first/interventions.csv").open("a") as file:
        file.write("Phoned on Tuesday")
    with pytest.raises(NesyDropError, match=r"edited since: interventions\.csv"):
        check_out_folder(served.root / "first")


@pytest.mark.parametrize("manifest", ["not JSON", "[]", "{}", '{"cohort": "site"}', "7"])
def test_a_foreign_manifest_is_left_alone(served, tmp_path, manifest):
    (site := tmp_path / "out/site").mkdir(parents=True)
    for name in ("manifest.json", "report.html"):
        (site / name).write_text(manifest)
    copy_night(served, FIRST_NIGHT, site.parent)
    assert [path.read_text() for path in site.iterdir()] == [manifest] * 2


@pytest.mark.parametrize("address", ["s3://bucket/x", "S3://bucket", "gs://bucket/x"])
def test_an_address_is_refused(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NesyDropError, match="set NESYDROP_STORE"):
        check_out_folder(Path(address))
    assert list(tmp_path.iterdir()) == []
