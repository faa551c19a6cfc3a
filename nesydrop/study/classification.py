"""The paper's metrics (section 4.1.3 and Table 6). A student is flagged from a logit of 0."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.metrics import confusion_matrix

from nesydrop.cohorts.rowwise import ratio
from nesydrop.evaluation.metrics import auc, calibration_error
from nesydrop.study.fits import Fit
from nesydrop.study.pieces import Result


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
    seeds = each.assign(seed=[fit.piece.result["seed"] for fit in fits])
    return each.mean().to_dict() | {"spread": each.std().to_dict(), "seeds": seeds.to_dict("records")}
