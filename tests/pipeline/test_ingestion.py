from datetime import timedelta

import pandas as pd
import pytest

from nesydrop.pipeline.data import roster_for
from nesydrop.pipeline.ingestion import DropRefused, ingest, validate
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.tables.simulation import simulate


@pytest.fixture
def small_drop(tmp_path, as_of):
    simulate(tmp_path / "drop", modules=1, students=20, presentations=1, as_of=as_of)
    return tmp_path / "drop"


def test_each_night_has_the_roster_of_its_own_drop(small_drop, as_of, tmp_path):
    workspace, eve = init_workspace(tmp_path / "workspace"), as_of - timedelta(days=1)
    assert roster_for(workspace.store, as_of).empty
    roster = pd.read_csv(small_drop / "studentInfo.csv").head(2).assign(tutor="t1", name="Simulated Student")
    roster.to_csv(small_drop / "roster.csv")
    (small_drop / "_SUCCESS").touch()
    first = ingest(workspace, small_drop, eve)
    assert "_SUCCESS" not in workspace.store.read(first["report_url"].partition("/store/")[2]).decode()
    (small_drop / "roster.csv").unlink()
    second = ingest(workspace, small_drop, as_of)
    assert second["data_version"] == first["data_version"]
    assert "had a roster" in workspace.store.read(second["report_url"].partition("/store/")[2]).decode()
    assert roster_for(workspace.store, eve).name.tolist() == ["Simulated Student"] * 2
    assert roster_for(workspace.store, as_of).empty


def test_two_bad_drops_with_the_same_counts_get_a_report_each(small_drop, as_of, tmp_path):
    workspace, reports = init_workspace(tmp_path / "workspace"), set()
    for weight in ("heavy", "light"):
        pd.read_csv(path := small_drop / "assessments.csv").assign(weight=weight).to_csv(path, index=False)
        with pytest.raises(DropRefused) as refusal:
            validate(workspace, small_drop, as_of)
        reports.add(refusal.value.report_url)
    assert len(reports) == 2
