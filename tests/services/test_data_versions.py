import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.services.dvc import DataVersions, VersionDamaged
from nesydrop.services.store import open_store
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory, as_of):
    folder, nights = tmp_path_factory.mktemp("nights"), []
    for day in (as_of - timedelta(1), as_of):
        simulate(
            folder / "drop",
            modules=1,
            students=40,
            presentations=2,
            as_of=day,
            latest_start=date(2024, 10, 1),
        )
        nights.append(read_drop(folder / "drop", folder / str(day)))
    return nights


def worker(store, folder):
    (folder / "cache").mkdir(parents=True, exist_ok=True)
    return DataVersions(store, folder / "cache", folder)


def push(versions, dataset, tmp_path):
    versions.push(Dataset(shutil.copytree(dataset.root, tmp_path / dataset.version)))


def test_another_worker_gets_the_same_bytes(store, two_nights, tmp_path):
    push(worker(store, tmp_path / "one"), two_nights[0], tmp_path)
    pulled = worker(store, tmp_path / "two").open(two_nights[0].version)
    assert checksums(pulled.root) == checksums(two_nights[0].root)


def test_a_night_stores_only_the_cohorts_that_changed(two_nights, tmp_path):
    store = open_store(str(tmp_path / "store"))
    versions = worker(store, tmp_path / "one")
    push(versions, two_nights[0], tmp_path)
    before = {entry.key for entry in store.list("dvc")}
    push(versions, two_nights[1], tmp_path)
    added = {store.read(entry.key) for entry in store.list("dvc") if entry.key not in before}
    root = two_nights[1].root
    owners = {path.relative_to(root).parts[0] for path in root.rglob("*.*") if path.read_bytes() in added}
    assert owners == {"AAA_2024J", "index.json"}


def test_deleting_a_version_spares_the_files_that_another_shares(store, two_nights, tmp_path):
    old, new = two_nights
    versions = worker(store, tmp_path / "one")
    for dataset in two_nights:
        push(versions, dataset, tmp_path)
    versions.delete([old.version])
    other = worker(store, tmp_path / "two")
    assert checksums(other.open(new.version).root) == checksums(new.root)
    assert len(store.list("dvc")) == len(set(checksums(new.root).values())) + 1
    with pytest.raises(NesyDropError, match="may have expired"):
        other.open(old.version)


@pytest.mark.parametrize(
    ("store", "harm"),
    [("folder", "lost file"), ("folder", "damaged listing"), ("s3", "damaged file")],
    indirect=["store"],
)
def test_damage_to_the_remote_is_never_used_and_the_same_drop_repairs_it(store, two_nights, tmp_path, harm):
    night = two_nights[0]
    push(worker(store, tmp_path / "one"), night, tmp_path)
    found = [entry for entry in store.list("dvc") if entry.key.endswith(".dir") == ("listing" in harm)]
    if "lost" in harm:
        store.remove([found[0].key])
    else:
        store.write(found[0].key, b"rot")
    with pytest.raises(VersionDamaged, match="Ingest its drop again"):
        worker(store, tmp_path / "two").open(night.version)
    push(worker(store, tmp_path / "three"), night, tmp_path)
    assert checksums(worker(store, tmp_path / "four").open(night.version).root) == checksums(night.root)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_damaged_cache_refills_itself(two_nights, tmp_path, harm):
    store, night = open_store(str(tmp_path / "store")), two_nights[0]
    push(worker(store, tmp_path), night, tmp_path)
    harm(next((tmp_path / "cache").rglob("*.parquet")))
    assert checksums(worker(store, tmp_path).open(night.version).root) == checksums(night.root)
