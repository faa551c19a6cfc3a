"""A trained variant: its weights, curves and predictions, and the paper's metrics (section 4.1.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.metrics import confusion_matrix

from nesydrop.cache import content_hash
from nesydrop.cohorts.examples import Example
from nesydrop.cohorts.rowwise import ratio
from nesydrop.evaluation.metrics import auc, calibration_error
from nesydrop.model.network import NeSyDrop
from nesydrop.model.serialization import load_model, save_model
from nesydrop.model.training import train_model
from nesydrop.study.cache import CachedResult, Result
from nesydrop.study.data import StudyData
from nesydrop.study.design import Variant

PREDICTIONS = "predictions.parquet"


@dataclass(frozen=True)
class Fit:
    variant: Variant
    cached: CachedResult

    @cached_property
    def model(self) -> NeSyDrop:
        return load_model(self.cached.folder)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """For each enrolment with a result: cohort, role, dropout, logit, forecast_<atom>, final_<atom>."""
        return pd.read_parquet(self.cached.folder / PREDICTIONS)

    @property
    def test(self) -> pd.DataFrame:
        return self.predictions[self.predictions.role == "test"]


def fit_key(data: StudyData, variant: Variant) -> str:
    """Changes with the data, the split, the preset, and those settings that its training reads."""
    settings = data.settings
    training = settings.model.seed if variant.preset.curriculum else settings.model
    model = (variant.preset, variant.network.__name__, variant.repeat)
    return content_hash(data.dataset.version, data.roles, settings.cohorts, training, *model)


def train_variant(data: StudyData, variant: Variant, folder: Path) -> Result:
    preset, settings = variant.preset, data.settings
    seed = settings.model.seed + variant.repeat
    settings = settings.changed("model", seed=seed)
    if preset.recipe.end_of_course:
        examples = data.examples(preset.recipe)
        training = train_model(
            [examples[name] for name in data.cohorts("training")],
            preset,
            settings,
            validation=[examples[name] for name in data.cohorts("validation")],
            network=variant.network,
        )
        predictions = pd.concat(
            _predict(training.model, example).assign(cohort=name, role=data.roles[name])
            for name, example in examples.items()
        )
        predictions.dropna(subset="dropout").to_parquet(folder / PREDICTIONS, index=False)
    else:
        training = train_model(data.examples_by_day(preset), preset, settings)
    save_model(training.model, folder)
    return {"seed": seed, "curves": training.curves.to_dict("list")}


@torch.no_grad()
def _predict(model: NeSyDrop, example: Example) -> pd.DataFrame:
    prediction = model(example.graph.to_hetero().to(model.device))
    columns = {"dropout": example.dropout, "logit": prediction.logit.double().cpu().numpy()}
    forecasts = prediction.atom_logits.double().sigmoid().cpu().numpy()
    for atom, forecast, final in zip(
        model.preset.recipe.atoms, forecasts.T, example.final_atoms.T, strict=False
    ):
        columns |= {f"forecast_{atom.name}": forecast, f"final_{atom.name}": final}
    return pd.DataFrame(columns)


def confusion(dropout: ArrayLike, logit: ArrayLike) -> np.ndarray:
    """Rows are the outcome and columns the verdict, retained first."""
    return confusion_matrix(np.asarray(dropout) == 1, np.asarray(logit) >= 0, labels=[False, True])


def classify(dropout: ArrayLike, logit: ArrayLike) -> dict[str, float]:
    counts = confusion(dropout, logit)
    right, actual, flagged = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    specificity, recall = ratio(right, actual)
    return {
        "auc": auc(dropout, logit),
        "macro_f1": ratio(2 * right, actual + flagged).mean(),
        "accuracy": right.sum() / counts.sum(),
        "precision": ratio(right, flagged)[1],
        "recall": recall,
        "specificity": specificity,
        "calibration_error": calibration_error(dropout, expit(logit)),
    }


def on_test(fit: Fit) -> dict[str, float]:
    return classify(fit.test.dropout, fit.test.logit)


def over_seeds(fits: Sequence[Fit]) -> Result:
    """Each test metric's mean, with its sample standard deviation under `spread`, and each seed's own."""
    each = pd.DataFrame(map(on_test, fits))
    seeds = each.assign(seed=[fit.cached.result["seed"] for fit in fits])
    return each.mean().to_dict() | {"spread": each.std().to_dict(), "seeds": seeds.to_dict("records")}
