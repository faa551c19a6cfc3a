"""Table 7: the baselines with the atoms among their inputs (A) and without (B), and true atoms (C)."""

from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from nesydrop.study.bench import Bench
from nesydrop.study.classification import classify, on_test
from nesydrop.study.design import GRAPH_BASELINES
from nesydrop.study.experiments.rules import rule_terms
from nesydrop.study.pieces import Result
from nesydrop.study.tabular import random_forest, tabular_verdicts


def compare_baselines(bench: Bench) -> Result:
    """The first two fits are NeSy-Drop's, with the atoms among its inputs and without."""
    settings = bench.design.settings_a_and_b()
    classifiers = {
        "logistic_regression": LogisticRegression(max_iter=1000),
        "random_forest": random_forest(bench),
        "xgboost": XGBClassifier(random_state=bench.material.settings.model.seed),
    }
    models = {
        name: {
            key: classify(*tabular_verdicts(bench, classifier, preset)) for key, preset in settings.items()
        }
        for name, classifier in classifiers.items()
    }
    fits = {fit.variant.name: fit for fit in bench.fits}
    models |= {name: {key: on_test(fits[f"{name}_{key}"]) for key in settings} for name in GRAPH_BASELINES}
    published, without_atoms = bench.fits[:2]
    models["nesydrop"] = {"a": on_test(published), "b": on_test(without_atoms)}
    strengths, weights, bias = rule_terms(published, "final")
    return {"models": models, "true_atoms": classify(published.test.dropout, strengths @ weights + bias)}
