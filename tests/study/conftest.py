import pytest

from nesydrop.settings import Settings
from nesydrop.study.data import StudyData


@pytest.fixture(scope="session")
def data(dataset):
    return StudyData(dataset, Settings())
