"""The published model's accuracy (Table 6, Figures 6, 7 and 10) and its ablations (Figure 9)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nesydrop.study.bench import Bench
from nesydrop.study.classification import classify, confusion, on_test, over_seeds
from nesydrop.study.pieces import Result


def measure_accuracy(bench: Bench) -> Result:
    first = bench.fits[0]
    curves = [fit.piece.result["curves"] for fit in bench.fits]
    cohorts = {name: classify(rows.dropout, rows.logit) for name, rows in first.predictions.groupby("cohort")}
    tested = pd.Series([cohorts[name]["auc"] for name in bench.material.cohorts("test")])
    return {
        "test": over_seeds(bench.fits),
        "confusion": confusion(first.test.dropout, first.test.logit),
        "risk_range": expit([first.test.logit.min(), first.test.logit.max()]),
        "curves": curves,
        "epochs_kept": [np.argmax(curve["validation_auc"]) + 1 for curve in curves],
        "cohorts": cohorts,
        "test_cohort_auc": {"mean": tested.mean(), "spread": tested.std(ddof=0)},
    }


def ablate(bench: Bench) -> Result:
    """The first fit is the whole model, with the seed that the others have."""
    whole = on_test(bench.fits[0])
    ablated = {fit.variant.name: on_test(fit) for fit in bench.fits[1:]}
    return {
        "whole": whole,
        "ablated": {name: own | {"auc_change": own["auc"] - whole["auc"]} for name, own in ablated.items()},
    }
