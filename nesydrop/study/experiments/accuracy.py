"""Experiments on accuracy (Tables 6 and 7, Figures 6 to 10), and those that the paper lacks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from nesydrop.evaluation.metrics import Estimate, accuracy_by_day, auc_statistic, resample
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model.network import Scaling
from nesydrop.model.preset import Preset
from nesydrop.study.cache import Result
from nesydrop.study.context import Context
from nesydrop.study.data import Role
from nesydrop.study.design import GRAPH_BASELINES
from nesydrop.study.experiments.explanations import examine_atoms, rule_terms
from nesydrop.study.fits import Fit, classify, confusion, on_test, over_seeds


def random_forest(context: Context) -> RandomForestClassifier:
    seed = context.data.settings.model.seed
    return RandomForestClassifier(context.design.trees, random_state=seed, n_jobs=torch.get_num_threads())


def tabular_verdicts(
    context: Context, classifier: Any, preset: Preset, matrices: Mapping[str, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The test students' outcomes and logits, from the preset's inputs under the preset's scaling.

    `matrices` stand in for each cohort's student matrix.
    """
    examples = context.data.examples(preset.recipe)
    inputs = matrices or {name: example.graph.nodes["student"] for name, example in examples.items()}

    def rows(role: Role) -> tuple[torch.Tensor, np.ndarray]:
        names = context.data.cohorts(role)
        dropout = np.concatenate([examples[name].dropout for name in names])
        known = ~np.isnan(dropout)
        return torch.from_numpy(np.concatenate([inputs[name] for name in names])[known]), dropout[known]

    (training, outcomes), (test, dropout) = rows("training"), rows("test")
    scaling = Scaling(preset)
    scaling.fit(training)
    classifier.fit(scaling(training).numpy(), outcomes)
    return dropout, logit(classifier.predict_proba(scaling(test).numpy())[:, 1].astype(float))


def measure_accuracy(context: Context) -> Result:
    first = context.fits[0]
    cohorts = {name: classify(rows.dropout, rows.logit) for name, rows in first.predictions.groupby("cohort")}
    tested = pd.Series([cohorts[name]["auc"] for name in context.data.cohorts("test")])
    return {
        "test": over_seeds(context.fits),
        "confusion": confusion(first.test.dropout, first.test.logit),
        "risk_range": expit([first.test.logit.min(), first.test.logit.max()]),
        "curves": [fit.cached.result["curves"] for fit in context.fits],
        "epochs_kept": list(map(_epoch_kept, context.fits)),
        "cohorts": cohorts,
        "test_cohort_auc": {"mean": tested.mean(), "spread": tested.std(ddof=0)},
    }


def ablate(context: Context) -> Result:
    """The first fit is the whole model, with the seed that the others have."""
    ablated = {fit.variant.name: on_test(fit) | {"epoch_kept": _epoch_kept(fit)} for fit in context.fits}
    whole = ablated.pop(context.fits[0].variant.name)
    return {
        "whole": whole,
        "ablated": {name: own | {"auc_change": own["auc"] - whole["auc"]} for name, own in ablated.items()},
    }


def _epoch_kept(fit: Fit) -> int:
    curves, phases = fit.cached.result["curves"], fit.variant.preset.curriculum
    eligible = [phases[number - 1].dropout_weight > 0 for number in curves["phase"]]
    return int(np.argmax(np.where(eligible, curves["validation_auc"], -1))) + 1


def compare_baselines(context: Context) -> Result:
    """The first two fits are NeSy-Drop's, with the atoms among its inputs and without."""
    settings = context.design.settings_a_and_b()
    classifiers = {
        "logistic_regression": LogisticRegression(max_iter=1000),
        "random_forest": random_forest(context),
        "xgboost": XGBClassifier(random_state=context.data.settings.model.seed),
    }
    models = {
        name: {
            key: classify(*tabular_verdicts(context, classifier, preset)) for key, preset in settings.items()
        }
        for name, classifier in classifiers.items()
    }
    fits = {fit.variant.name: fit for fit in context.fits}
    models |= {name: {key: on_test(fits[f"{name}_{key}"]) for key in settings} for name in GRAPH_BASELINES}
    published, without_atoms = context.fits[:2]
    models["nesydrop"] = {"a": on_test(published), "b": on_test(without_atoms)}
    strengths, weights, bias = rule_terms(published, "final")
    return {"models": models, "true_atoms": classify(published.test.dropout, strengths @ weights + bias)}


def measure_live(context: Context) -> Result:
    """Against a forest on each set of inputs. A lead is the seeds' mean AUC less the forest's."""
    seeds = [auc_statistic(fit.test.dropout.to_numpy(), fit.test.logit.to_numpy()) for fit in context.fits]
    presets = context.design.settings_a_and_b() | {"live": context.fits[0].variant.preset}

    def against(dropout: np.ndarray, logit: np.ndarray) -> Result:
        forest = auc_statistic(dropout, logit)
        samples = resample(
            context.fits[0].test.index,
            lambda weights: np.mean([seed(weights) for seed in seeds], axis=0) - forest(weights),
        )
        lead = Estimate.of(samples)
        return classify(dropout, logit) | {"lead": lead.value, "lead_interval": [lead.low, lead.high]}

    return {
        "test": over_seeds(context.fits),
        "atoms": examine_atoms(context),
        "forests": {
            name: against(*tabular_verdicts(context, random_forest(context), preset))
            for name, preset in presets.items()
        },
    }


def measure_by_day(context: Context) -> Result:
    """The test cohorts' enrolled students, from what was known on each day, up to the last that all ran."""
    dataset = context.data.dataset
    courses = [dataset.course(name) for name in context.data.cohorts("test")]
    last = min(course.length for course in courses)
    days = [*(day for day in context.data.settings.promotion.days if day < last), last]
    return {
        fit.variant.preset.name: accuracy_by_day(score_finished(fit.model, dataset, courses, days))
        .drop("mean")
        .reset_index(names="day")
        .to_dict("list")
        for fit in context.fits
    }
