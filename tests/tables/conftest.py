from datetime import date

import pandas as pd
import pytest

from nesydrop.settings import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables.read.drop import read_drop, validate_drop
from nesydrop.tables.simulation import simulate
from tests.tables.drops import AS_OF, write


@pytest.fixture(scope="session")
def clean_drop(tmp_path_factory):
    """AAA and BBB, finished in 2023J and on day 70 of 2024J."""
    folder = tmp_path_factory.mktemp("clean")
    simulate(folder, students=60, presentations=2, activity=0.6, as_of=AS_OF, latest_start=date(2024, 10, 1))
    return folder


@pytest.fixture(scope="session")
def clean(tmp_path_factory, clean_drop):
    return read_drop(clean_drop, tmp_path_factory.mktemp("clean_dataset"))


@pytest.fixture(scope="session")
def clean_tables(clean_drop):
    return {
        path.stem: pd.read_csv(path, dtype=str, keep_default_na=False)
        for path in sorted(clean_drop.glob("*.csv"))
    }


@pytest.fixture
def tables(clean_tables):
    return {name: rows.copy() for name, rows in clean_tables.items()}


@pytest.fixture
def validate(tmp_path):
    def run(drop, **options):
        drop = write(drop, tmp_path / "drop") if isinstance(drop, dict) else drop
        options = {"as_of": AS_OF, "suites": shipped_suites(), "settings": TableSettings()} | options
        return validate_drop(drop, tmp_path / "dataset", **options)

    return run
