"""A small simulated university and a model of it, made once for the whole run."""

import gc
import os
from datetime import date
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
for name in ("NESYDROP_STORE", "MLFLOW_TRACKING_URI", "AWS_ENDPOINT_URL"):
    os.environ.pop(name, None)  # A test must never reach the developer's own services.
os.environ["OMP_NUM_THREADS"] = "1"  # One process for each test, so that it sees what it patches and kills.
gc.set_threshold(100_000)  # As the command does.

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def as_of():
    """Day 70 of 2024J, the running presentation. 2022J and 2023J have finished."""
    return date(2024, 12, 10)


@pytest.fixture(scope="session")
def drop(tmp_path_factory, as_of):
    from nesydrop.tables.simulation import simulate

    folder = tmp_path_factory.mktemp("drop")
    simulate(folder, modules=2, students=200, presentations=3, as_of=as_of, latest_start=date(2024, 10, 1))
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, drop):
    from nesydrop.tables.read.drop import read_drop

    return read_drop(drop, tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="session")
def model(dataset, as_of):
    """The `live` preset, trained on the finished presentations."""
    from nesydrop.cohorts.labels import finished_courses
    from nesydrop.model.training import train_on_courses
    from nesydrop.settings import Settings

    return train_on_courses(dataset, finished_courses(dataset, as_of), as_of, Settings()).model


@pytest.fixture(scope="session")
def scores(model, dataset):
    """AAA_2024J on day 70."""
    from nesydrop.model.scoring import score_cohort

    return score_cohort(model, dataset.cohort("AAA_2024J"), 70)


@pytest.fixture(scope="session")
def oulad():
    """A drop of the real OULAD."""
    if "NESYDROP_OULAD" not in os.environ:
        pytest.skip("set NESYDROP_OULAD to a drop of the real OULAD")
    return Path(os.environ["NESYDROP_OULAD"])


@pytest.fixture(scope="session")
def oulad_dataset(tmp_path_factory, oulad):
    from nesydrop.tables.read.drop import read_drop

    return read_drop(oulad, tmp_path_factory.mktemp("oulad"))
