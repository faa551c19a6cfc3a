import pytest

from nesydrop.settings import Settings
from nesydrop.study.data import Material


@pytest.fixture(scope="session")
def material(dataset):
    return Material(dataset, Settings())
