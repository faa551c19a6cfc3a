"""The registered model as an MLflow pyfunc: a drop and a date go in, and the exported risks come out."""

import logging
import shutil
import warnings
from datetime import date
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.pyfunc.model import PythonModel
from mlflow.types import ColSpec, Schema
from packaging.requirements import Requirement

from nesydrop.errors import NesyDropError
from nesydrop.model.scoring import score_cohort
from nesydrop.model.serialization import load_model
from nesydrop.services.drops import local_drop
from nesydrop.settings import Settings, TableSettings
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.validate.plausibility import held_back

log = logging.getLogger(__name__)

INPUTS = {"drop": "string", "as_of": "string"}
OUTPUTS = {
    "code_module": "string",
    "code_presentation": "string",
    "id_student": "string",
    "as_of": "string",
    "day": "long",
    "risk": "double",
    "at_risk": "boolean",
}
# MLflow's `code_paths` would put the model's copy of the package ahead of an installed one, for the process.
ENTRY = """import sys
from pathlib import Path

from mlflow.models import set_model

sys.path.append(str(Path(__file__).parent / "artifacts/code"))
from nesydrop.services.pyfunc import DropScorer

set_model(DropScorer())
"""


class DropScorer(PythonModel):
    """Gives a row for each enrolled student of each running cohort, for each row of input."""

    def load_context(self, context: Any) -> None:
        self.network = load_model(Path(context.artifacts["network"]))
        self.suites = Path(context.artifacts["expectations"])
        self.settings = TableSettings.model_validate(context.model_config["tables"])
        self.time_zone = context.model_config.get("time_zone", "UTC")
        self.outcomes_through = date.fromisoformat(context.model_config["outcomes_through"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        frames = [self._score(row.drop, date.fromisoformat(row.as_of)) for row in model_input.itertuples()]
        return pd.concat(frames, ignore_index=True)[list(OUTPUTS)]

    def _score(self, drop: str, as_of: date) -> pd.DataFrame:
        if as_of < self.outcomes_through:
            raise NesyDropError(
                f"This model learned from outcomes up to {self.outcomes_through}, "
                f"so it cannot score {as_of}. Load an earlier version."
            )
        frames = []
        with TemporaryDirectory() as scratch:
            with local_drop(drop, Path(scratch), self.settings) as local:
                dataset = read_drop(
                    local, Path(scratch, "tables"), self.settings, self.suites, as_of, self.time_zone
                )
            held = held_back(dataset, as_of)
            for course in dataset.running(as_of):
                if course.name in held:
                    log.warning("%s is held back: %s.", course.name, held[course.name])
                else:
                    frames.append(
                        score_cohort(self.network, dataset.cohort(course.name), course.day_of(as_of)).frame()
                    )
        if not frames:
            raise NesyDropError(f"{drop} has no running presentation whose data reaches {as_of}.")
        return pd.concat(frames)


def save_pyfunc(
    network: Path, folder: Path, suites: Path, settings: Settings, outcomes_through: date
) -> None:
    """Wrap a model's saved form. It is stored as code and safetensors, and nothing is pickled."""
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # MLflow would run an example, and this model's input is a whole drop.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        parts = {"network": network, "expectations": suites}
        artifacts = {name: str(shutil.copytree(path, Path(scratch, name))) for name, path in parts.items()}
        artifacts["code"] = str(code := Path(scratch, "code"))
        # DVC refuses an output that holds a .dvcignore, as an installed package does.
        unwanted = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(Path(__file__).parents[1], code / "nesydrop", ignore=unwanted)
        (entry := Path(scratch, "drop_scorer.py")).write_text(ENTRY)
        mlflow.pyfunc.save_model(
            folder,
            python_model=str(entry),
            artifacts=artifacts,
            model_config={
                "tables": settings.tables.model_dump(mode="json"),
                "time_zone": settings.operations.time_zone,
                "outcomes_through": str(outcomes_through),
            },
            signature=ModelSignature(_schema(INPUTS), _schema(OUTPUTS)),
            pip_requirements=_requirements(),
        )


def _requirements() -> list[str]:
    """What reading a drop and scoring it need, pinned to the installed releases, as PyPI names them."""
    pins = []
    for need in map(Requirement, metadata.requires("nesydrop") or ()):
        if not need.marker or need.marker.evaluate({"extra": "ingest"}):
            installed = [f"=={it.version.split('+')[0]}" for it in metadata.distributions(name=need.name)]
            pins.append(f"{need.name}{installed[0] if installed else need.specifier}")
    return pins


def _schema(columns: dict[str, str]) -> Schema:
    return Schema([ColSpec(kind, name) for name, kind in columns.items()])
