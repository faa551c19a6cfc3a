"""The baselines that the model has to match: boosted trees, logistic regression and an inactivity rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression

from nesydrop.cohorts.examples import TRAINING_DAYS, training_days
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.cohorts.labels import dropout, holdout_hash
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.short_range import FORECASTS, NEXT_WORK_WIDTH, FollowUp, next_work_matrix
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.errors import NesyDropError
from nesydrop.evaluation.metrics import KEY, auc
from nesydrop.model.network import NeSyDrop, Scaling
from nesydrop.model.preset import Preset
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

MOST_ROWS = 400_000
NEXT_WORK = [f"next_work_{column}" for column in range(NEXT_WORK_WIDTH)]
TREES = {
    "objective": "binary",
    "metric": "auc",
    "learning_rate": 0.05,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
TREE_GRID = [
    {"num_leaves": leaves, "extra_trees": randomised}
    for leaves in (4, 7, 15, 63)
    for randomised in (False, True)
]
MOST_ROUNDS, PATIENCE = 1500, 50
HIDDEN_MODULE_SHARE = 0.1
PENALTY_GRID = (0.0001, 0.001, 0.01, 0.1, 1.0)
TUNING_ROWS, VALIDATION_ROWS, LOGISTIC_ROWS = 120_000, 40_000, 150_000


@dataclass(frozen=True)
class FeatureRows:
    facts: pd.DataFrame
    """`metrics.KEY`, dropout, holdout_hash, idle_days, `NEXT_WORK`, and each short-range forecast's label."""
    features: np.ndarray
    """Unscaled, with a row for each of `facts`."""

    def take(self, chosen: np.ndarray | pd.Series) -> "FeatureRows":
        mask = np.asarray(chosen)
        return FeatureRows(self.facts[mask].reset_index(drop=True), self.features[mask])

    def sample(self, most: int) -> "FeatureRows":
        return self.take(np.random.default_rng(0).permutation(len(self.facts)) < most)


def feature_rows(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int] | None = None
) -> FeatureRows:
    """Everyone enrolled on `days`. Without them, training's days, sampled down to about `MOST_ROWS`."""
    students = sum(dataset.entry(course.name).starters for course in courses)
    share = 1 if days else MOST_ROWS / max(students * TRAINING_DAYS, 1)
    random = np.random.default_rng(0)
    facts, features = [], []
    for course in with_progress(courses, "Building the baselines' features"):
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        people, follow_up = timeline.students.id_student, FollowUp(timeline)
        labels = pd.DataFrame(
            {"dropout": dropout(timeline.students), "holdout_hash": holdout_hash(people)}, people
        )
        labels = labels.assign(code_module=course.module, code_presentation=course.presentation)
        for day in days or training_days(timeline, TRAINING_DAYS):
            measures = Measures(cut(timeline, day))
            if day <= course.length and measures.size:
                kept = random.random(measures.size) < share
                enrolled = labels.loc[measures.snapshot.students.id_student].reset_index()
                enrolled[list(FORECASTS)] = follow_up.labels(measures)
                enrolled[NEXT_WORK] = next_work_matrix(measures)
                facts.append(
                    enrolled.assign(day=day, idle_days=measures.of(FEATURES["idle_days"].measure))[kept]
                )
                features.append(model.preset.recipe.student_matrix(measures)[kept])
    return FeatureRows(pd.concat(facts, ignore_index=True), np.concatenate(features))


@dataclass(frozen=True)
class Tuning:
    """The baselines' settings, and their AUC where they were chosen, over all days together."""

    tuned_on: str
    trees: dict[str, int | bool]
    trees_auc: float
    logistic_c: float
    logistic_auc: float


def tune(training: FeatureRows, latest: str, preset: Preset) -> Tuning:
    """Fit on the presentations before `latest`, and choose by the AUC on it."""
    fit, check, tuned_on = _tuning_split(training, latest)
    if not _can_tune(fit, check):
        raise NesyDropError(
            f"The baselines cannot be tuned on {tuned_on}: they need students who passed and students who "
            "did not, there and in the rest of the training data. The predictions are written."
        )
    trees_auc, shape = _tune_trees(fit, check)
    logistic_auc, penalty = max(
        (auc(check.facts.dropout, _logistic(fit, check, c, preset)), c) for c in PENALTY_GRID
    )
    return Tuning(tuned_on, shape, trees_auc, penalty, logistic_auc)


def baseline_risks(training: FeatureRows, test: FeatureRows, tuning: Tuning, preset: Preset) -> pd.DataFrame:
    """`metrics.KEY`, and the risks of `trees`, `logistic` and `inactivity`."""
    return test.facts[KEY].assign(
        trees=_trees(training, test, tuning.trees),
        logistic=_logistic(training.sample(LOGISTIC_ROWS), test, tuning.logistic_c, preset),
        inactivity=_inactivity(training, test),
    )


def tree_forecasts(training: FeatureRows, test: FeatureRows, latest: str, name: str) -> pd.DataFrame | None:
    """`metrics.KEY`, and as `risk` a short-range forecast by trees tuned for it. None without labels."""
    labelled, test = (
        FeatureRows(
            rows.facts.assign(dropout=rows.facts[name]), np.hstack([rows.features, rows.facts[NEXT_WORK]])
        )
        for rows in (training, test)
    )
    labelled = labelled.take(labelled.facts.dropout.notna())
    fit, check, _ = _tuning_split(labelled, latest)
    if not _can_tune(fit, check):
        return None
    return test.facts[KEY].assign(risk=_trees(labelled, test, _tune_trees(fit, check)[1]))


def _tuning_split(training: FeatureRows, latest: str) -> tuple[FeatureRows, FeatureRows, str]:
    checked, tuned_on = training.facts.code_presentation == latest, latest
    if checked.all():
        checked, tuned_on = training.facts.holdout_hash >= 0.8, f"a fifth of the people of {latest}"
    return (
        training.take(~checked).sample(TUNING_ROWS),
        training.take(checked).sample(VALIDATION_ROWS),
        tuned_on,
    )


def _can_tune(fit: FeatureRows, check: FeatureRows) -> bool:
    return min(fit.facts.dropout.nunique(), check.facts.dropout.nunique()) == 2


def _tune_trees(fit: FeatureRows, check: FeatureRows) -> tuple[float, dict[str, int | bool]]:
    fit_set = _tree_set(fit)
    check_set = fit_set.create_valid(_with_module_code(check, fit), check.facts.dropout)
    trees = []
    for shape in with_progress(TREE_GRID, "Tuning the trees"):
        stop = lightgbm.early_stopping(PATIENCE, verbose=False)
        booster = lightgbm.train(
            TREES | _leaf_size(fit) | shape, fit_set, MOST_ROUNDS, [check_set], callbacks=[stop]
        )
        best = float(booster.best_score["valid_0"]["auc"])
        trees.append((best, shape | {"num_iterations": booster.best_iteration}))
    return max(trees, key=lambda tried: tried[0])


def _trees(training: FeatureRows, test: FeatureRows, shape: dict[str, int | bool]) -> np.ndarray:
    booster = lightgbm.train(TREES | _leaf_size(training) | shape, _tree_set(training))
    return np.asarray(booster.predict(_with_module_code(test, training)))


def _leaf_size(training: FeatureRows) -> dict[str, int]:
    """A student gives a row on each of many days, so a leaf needs many rows to hold several people."""
    return {"min_data_in_leaf": int(np.clip(len(training.facts) // 400, 20, 500))}


def _module_code(rows: FeatureRows, training: FeatureRows) -> np.ndarray:
    """-1 for a module that training never saw, which LightGBM takes as missing."""
    return pd.Index(training.facts.code_module.unique()).get_indexer(rows.facts.code_module)


def _with_module_code(rows: FeatureRows, training: FeatureRows) -> np.ndarray:
    return np.column_stack([_module_code(rows, training).astype(np.float32), rows.features])


def _tree_set(rows: FeatureRows) -> lightgbm.Dataset:
    """The module is hidden in some rows, as it is from the model, so the trees too can serve a new one."""
    inputs = _with_module_code(rows, rows)
    inputs[np.random.default_rng(0).random(len(inputs)) < HIDDEN_MODULE_SHARE, 0] = -1
    return lightgbm.Dataset(inputs, rows.facts.dropout, categorical_feature=[0])


def _logistic(training: FeatureRows, test: FeatureRows, c: float, preset: Preset) -> np.ndarray:
    """On the features scaled as the model scales them, and an indicator for each module."""
    scaling = Scaling(preset)
    scaling.fit(torch.from_numpy(training.features))

    def inputs(rows: FeatureRows) -> np.ndarray:
        modules = _module_code(rows, training)[:, None] == np.arange(training.facts.code_module.nunique())
        return np.column_stack([scaling(torch.from_numpy(rows.features)).numpy(), modules])

    regression = LogisticRegression(C=c, solver="newton-cholesky").fit(
        inputs(training), training.facts.dropout
    )
    return regression.predict_proba(inputs(test))[:, 1].astype(float)


def _inactivity(training: FeatureRows, test: FeatureRows) -> np.ndarray:
    """Days without a login, put through a fitted curve only so that they read as a risk."""
    before, now = (np.log1p(rows.facts[["idle_days"]].to_numpy()) for rows in (training, test))
    return LogisticRegression().fit(before, training.facts.dropout).predict_proba(now)[:, 1]
