import re
from pathlib import Path

import pytest

from nesydrop.analysis import Analysis
from nesydrop.errors import NesyDropError
from nesydrop.reports.csv_files import read_csv
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT

GUIDE = Path(__file__).parents[2] / "docs/python.md"


def test_the_guides_example_gives_the_exported_risk_and_reason(served, drop, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.S)[1]
    assert len(example.splitlines()) <= 10
    for real, simulated in [("data/drop", drop), ("2014-11-26", FIRST_NIGHT), ("CCC_2014J", COHORTS[0])]:
        example = example.replace(real, str(simulated))
    monkeypatch.chdir(served.root)
    exec(example, names := {})

    listed = read_csv(served.root / "first" / COHORTS[0] / "interventions.csv")
    riskiest = listed.loc[listed.risk.idxmax()]
    assert names["scores"].risk.max() == pytest.approx(riskiest.risk, abs=1e-5)
    assert riskiest.reason in capsys.readouterr().out
    with pytest.raises(NesyDropError, match="No student 1 was enrolled"):
        names["night"].explain(COHORTS[0], 1)
    with pytest.raises(NesyDropError, match="runs from 2023-10-01"):
        names["night"].score("AAA_2023J")


def test_without_a_workspace_it_learns_only_from_what_had_finished(drop):
    assert Analysis(drop, "2022-12-01").model.starter
    night = Analysis(drop, "2023-12-01")
    assert night.cohorts == ["AAA_2023J", "BBB_2023J"]
    assert not night.model.starter
    assert night.score("AAA_2023J").risk.std() > 0.05
