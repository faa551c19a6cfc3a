import os
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest

from nesydrop.cache import checksums
from nesydrop.errors import NesyDropError
from nesydrop.pipeline.lineage import reproduce
from nesydrop.reports.csv_files import read_csv
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT

LOAD_AND_PREDICT = """
import sys, mlflow, pandas
model = mlflow.pyfunc.load_model("models:/nesydrop@champion")
assert model.metadata.signature.inputs.input_names() == ["drop", "as_of"]
model.predict(pandas.DataFrame({"drop": [sys.argv[1]], "as_of": [sys.argv[2]]})).to_parquet("risks")
try:
    model.predict(pandas.DataFrame({"drop": [sys.argv[1]], "as_of": ["2023-12-10"]}))
except Exception as error:
    print(error, sys.modules["nesydrop"])
"""


def test_the_champion_loads_elsewhere_without_pickle_and_gives_the_exported_risks(served, drop, tmp_path):
    environment = os.environ | {
        "MLFLOW_TRACKING_URI": served.tracking_uri,
        "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false",
        "PYTHONPATH": sysconfig.get_path("purelib"),  # With -S, the libraries are there and nesydrop is not.
    }
    command = [sys.executable, "-S", "-c", LOAD_AND_PREDICT, drop, str(FIRST_NIGHT)]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "cannot score 2023-12-10" in printed
    assert "artifacts/code" in printed
    risks, exported = pd.read_parquet(tmp_path / "risks"), read_csv(served.root / "first/scores.csv")
    assert list(risks.id_student) == list(exported.id_student)
    assert list(risks.risk) == pytest.approx(list(exported.risk), abs=1e-5)
    assert not [
        name for name in checksums(served.state / "store/mlflow") if name.endswith((".pkl", ".pt", ".pth"))
    ]


def test_a_score_that_was_tampered_with_does_not_reproduce(served):
    (path,) = (served.state / "store/scores" / COHORTS[0]).rglob("scores.csv")
    scores = read_csv(path)
    scores.assign(risk=scores.risk.mask(scores.index == 3, 0.123)).to_csv(path, index=False)
    assert not reproduce(served, COHORTS[0], scores.id_student[0], FIRST_NIGHT).agrees


def test_a_row_that_was_never_exported_is_named(served):
    with pytest.raises(NesyDropError, match="no export of AAA_2024J as of 2024-12-09 with those versions"):
        reproduce(served, COHORTS[0], "1", FIRST_NIGHT, model_version=2)
    with pytest.raises(NesyDropError, match="has no student nobody"):
        reproduce(served, COHORTS[0], "nobody", FIRST_NIGHT)


def test_a_stored_model_needs_only_packages_that_an_index_has(served, tmp_path):
    served.registry.export(served.registry.champion(), tmp_path / "model")
    pins = dict(line.split("==") for line in (tmp_path / "model/requirements.txt").read_text().split())
    assert {"torch", "mlflow", "great-expectations"} <= set(pins)
    assert "nesydrop" not in pins
    assert "+" not in pins["torch"]
