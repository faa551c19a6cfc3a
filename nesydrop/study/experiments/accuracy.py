"""The published model's accuracy (Table 6, Figures 6, 7 and 10) and its ablations (Figure 9)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nesydrop.study.bench import Bench
from nesydrop.study.classification import classify, confusion, on_test, over_seeds
from nesydrop.study.fits import Fit
from nesydrop.study.pieces import Result


def measure_accuracy(bench: Bench) -> Result:
    first = bench.fits[0]
    cohorts = {name: classify(rows.dropout, rows.logit) for name, rows in first.predictions.groupby("cohort")}
    tested = pd.Series([cohorts[name]["auc"] for name in bench.material.cohorts("test")])
    return {
        "test": over_seeds(bench.fits),
        "confusion": confusion(first.test.dropout, first.test.logit),
        "risk_range": expit([first.test.logit.min(), first.test.logit.max()]),
        "curves": [fit.piece.result["curves"] for fit in bench.fits],
        "epochs_kept": list(map(_epoch_kept, bench.fits)),
        "cohorts": cohorts,
        "test_cohort_auc": {"mean": tested.mean(), "spread": tested.std(ddof=0)},
    }


def ablate(bench: Bench) -> Result:
    """The first fit is the whole model, with the seed that the others have."""
    ablated = {fit.variant.name: on_test(fit) | {"epoch_kept": _epoch_kept(fit)} for fit in bench.fits}
    whole = ablated.pop(bench.fits[0].variant.name)
    return {
        "whole": whole,
        "ablated": {name: own | {"auc_change": own["auc"] - whole["auc"]} for name, own in ablated.items()},
    }


def _epoch_kept(fit: Fit) -> int:
    curves, phases = fit.piece.result["curves"], fit.variant.preset.curriculum
    eligible = [phases[number - 1].dropout_weight > 0 for number in curves["phase"]]
    return int(np.argmax(np.where(eligible, curves["validation_auc"], -1))) + 1
