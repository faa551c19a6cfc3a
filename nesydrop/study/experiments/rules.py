"""The rule layer: its weights and faithfulness (Table 8), and the atom predictors' accuracy (Figure 11)."""

from typing import Literal

import numpy as np
import pandas as pd

from nesydrop.evaluation.metrics import auc
from nesydrop.study.bench import Bench
from nesydrop.study.fits import Fit
from nesydrop.study.pieces import Result


def examine_rules(bench: Bench) -> Result:
    """Every figure is of the test cohorts, and is a mean over the seeds."""
    bodies = {rule.name: rule.body for rule in bench.design.paper.rules}
    rules = _mean([_rule_figures(fit) for fit in bench.fits])
    return {
        "rules": {name: figures | {"body": bodies[name]} for name, figures in rules.items()},
        "atoms": examine_atoms(bench),
    }


def examine_atoms(bench: Bench) -> Result:
    return _mean([_atom_figures(fit) for fit in bench.fits])


def rule_terms(fit: Fit, atoms: Literal["forecast", "final"]) -> tuple[np.ndarray, np.ndarray, float]:
    """The test students' rule strengths, from predicted or from true atoms; the weights; and the bias."""
    layer = fit.model.rules
    bodies = ([f"{atoms}_{name}" for name in rule.body] for rule in fit.variant.preset.rules)
    strengths = np.column_stack([fit.test[columns].prod(axis=1) for columns in bodies])
    return strengths, layer.weights(1.0).numpy(force=True).astype(float), layer.bias(1.0).item()


def _rule_figures(fit: Fit) -> pd.DataFrame:
    """Faithfulness is the AUC lost when one rule is removed and nothing is retrained."""
    strengths, weights, _ = rule_terms(fit, "forecast")
    whole = auc(fit.test.dropout, strengths @ weights)
    lost = [whole - auc(fit.test.dropout, strengths @ (weights * kept)) for kept in 1 - np.eye(len(weights))]
    names = [rule.name for rule in fit.variant.preset.rules]
    return pd.DataFrame({"weight": weights, "faithfulness": lost}, index=names)


def _atom_figures(fit: Fit) -> pd.DataFrame:
    figures = {}
    for atom in fit.variant.preset.recipe.atoms:
        true, predicted = fit.test[f"final_{atom.name}"], fit.test[f"forecast_{atom.name}"]
        fired = predicted > 0.5
        figures[atom.name] = {
            "accuracy": (fired == true).mean(),
            "auc": auc(true, predicted),
            "false_alarms_for_dropouts": fired[~true & (fit.test.dropout == 1)].mean(),
            "false_alarms_for_retained": fired[~true & (fit.test.dropout == 0)].mean(),
        }
    return pd.DataFrame(figures).T


def _mean(frames: list[pd.DataFrame]) -> Result:
    return pd.concat(frames).groupby(level=0, sort=False).mean().to_dict("index")
