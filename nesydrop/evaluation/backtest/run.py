"""The backtest: the model, trained on earlier presentations, against the baselines on later ones."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.cohorts.rowwise import ratio
from nesydrop.cohorts.short_range import FORECASTS
from nesydrop.evaluation.backtest.baselines import (
    FeatureRows,
    Tuning,
    baseline_risks,
    feature_rows,
    tree_forecasts,
    tune,
)
from nesydrop.evaluation.backtest.monotonicity import MonotonicityCheck, check_monotonicity
from nesydrop.evaluation.backtest.outreach import Outreach, replay_contacts
from nesydrop.evaluation.backtest.split import Split
from nesydrop.evaluation.metrics import (
    KEY,
    Estimate,
    by_day,
    by_name,
    changes_by_day,
    reliability,
    resample,
    sample_figures,
    with_outcome,
    within_capacity,
)
from nesydrop.evaluation.model_evaluation import Evaluation, as_outcome, evaluate, score_finished
from nesydrop.model.network import NeSyDrop
from nesydrop.model.training import train_on_courses
from nesydrop.settings import Settings
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.schema import COHORT

log = logging.getLogger(__name__)

FORMAT = 2
MODELS = {
    "model": "NeSy-Drop",
    "unseen": "NeSy-Drop, without the module",
    "trees": "Boosted trees",
    "logistic": "Logistic regression",
    "paper": "The paper preset",
    "inactivity": "Days without a login",
}


@dataclass(frozen=True)
class WarningTime:
    withdrawals: int
    """Enrolments that were scored at least once and then withdrawn, on a known day."""
    warned: Estimate
    """The share of them who were within staff capacity on a scored day."""
    median_days: Estimate
    """From the first such day to leaving, among the warned."""


def warning_time(rows: pd.DataFrame, capacity: float) -> WarningTime | None:
    """Every model gets the same number of contacts, so none gains by flagging everyone."""
    notice = (rows.date_unregistration - rows.day).where(within_capacity(rows, capacity))
    left = (rows.final_result == "Withdrawn") & rows.date_unregistration.notna()
    if not left.any():
        return None
    leavers = rows.assign(notice=notice)[left].groupby([*COHORT, "id_student"]).notice.max().sort_values()
    days = leavers.to_numpy()

    def statistic(weights: np.ndarray) -> np.ndarray:
        warned = np.cumsum(weights * ~np.isnan(days)[:, None], axis=0)
        median = np.where(warned[-1] > 0, days[np.argmax(warned >= warned[-1] / 2, axis=0)], np.nan)
        return np.stack([ratio(warned[-1], weights.sum(axis=0)), median])

    return WarningTime(len(days), *map(Estimate.of, resample(leavers.reset_index().id_student, statistic)))


@dataclass(frozen=True)
class Performance:
    """One model's figures. Dictionaries of estimates are by `metrics.FIGURES`."""

    accuracy: dict[str, dict[str, Estimate]]
    """By day, and then `mean`."""
    lead: dict[str, Estimate]
    """The first model's means less this one's, paired."""
    warning: WarningTime | None
    reliability: dict[str, list[float]]


def compare_models(rows: pd.DataFrame, models: list[str], capacity: float) -> dict[str, Performance]:
    """`rows` holds a column of risks for each of `models`."""
    rows = with_outcome(rows)
    scored = {name: rows.assign(risk=rows[name]) for name in models}
    samples = {name: sample_figures(scored[name], capacity) for name in models}
    return {
        name: Performance(
            accuracy=by_day(rows, samples[name]),
            lead=by_name(samples[models[0]][-1] - samples[name][-1]),
            warning=warning_time(scored[name], capacity),
            reliability=reliability(rows.dropout, rows[name]).to_dict("list"),
        )
        for name in models
    }


@dataclass(frozen=True)
class Findings:
    """Everything in the report. It names no student."""

    data_version: str
    settings: Settings
    split: Split
    notes: tuple[str, ...]
    capacity: float
    outreach: tuple[Outreach, ...]
    tuning: Tuning
    models: dict[str, Performance]
    """By `MODELS`."""
    evaluation: Evaluation
    short_range_lead: dict[str, Estimate]
    """Each short-range forecast's mean AUC less that of trees tuned for it, paired."""
    monotonicity: tuple[MonotonicityCheck, ...]
    modules_left_out: dict[str, dict[str, Performance]]
    """By module, then by model. Only `model` has seen the module, and `lead` is that of `unseen`."""
    format: int = FORMAT


@dataclass(frozen=True)
class Backtest:
    dataset: Dataset
    split: Split
    settings: Settings
    cache: Path | None = None
    """A folder for graphs, which the trainings without one module share."""

    def predict(self, split: Split | None = None, preset: str | None = None) -> tuple[NeSyDrop, pd.DataFrame]:
        """Train as `nesydrop train` does, and score the test cohorts."""
        split, settings = split or self.split, self.settings
        if preset:
            settings = settings.changed("model", preset=preset)
        cache = self.cache and self.cache / settings.model.preset
        model = train_on_courses(self.dataset, split.training, split.as_of, settings, cache).model
        return model, score_finished(model, self.dataset, split.test, split.days)

    def compare(
        self, model: NeSyDrop, rows: pd.DataFrame, *, capacity: float, leave_modules_out: bool
    ) -> Findings:
        """`model` and `rows` are what `predict` gave."""
        log.info("Tuning the baselines on %s.", self.split.latest_presentation)
        training = feature_rows(model, self.dataset, self.split.training)
        facts = training.facts
        training = training.take(
            facts.dropout.notna() & (facts.holdout_hash >= self.settings.model.holdout_share)
        )
        test = feature_rows(model, self.dataset, self.split.test, self.split.days)
        tuning = tune(training, self.split.latest_presentation, model.preset)
        ours = rows[[*KEY, "dropout", "final_result", "date_unregistration"]].assign(model=rows.risk)
        risks = ours.merge(baseline_risks(training, test, tuning, model.preset), on=KEY)
        if model.preset.name != "paper":
            log.info("Training the paper preset.")
            risks = _beside(risks, "paper", self.predict(preset="paper")[1])
        compared = [name for name in ("model", "trees", "logistic", "paper", "inactivity") if name in risks]
        return Findings(
            data_version=self.dataset.version,
            settings=self.settings,
            split=self.split,
            notes=self.split.notes,
            capacity=capacity,
            outreach=replay_contacts(rows),
            tuning=tuning,
            models=compare_models(risks, compared, capacity),
            evaluation=evaluate(rows, model.preset, capacity),
            short_range_lead=self._short_range_lead(rows, training, test),
            monotonicity=check_monotonicity(model, self.dataset, self.split),
            modules_left_out={
                module: compare_models(
                    self._without(module, ours, training, test, tuning),
                    ["unseen", "model", "trees", "logistic"],
                    capacity,
                )
                for module in sorted(rows.code_module.unique())
                if leave_modules_out and self.split.without(module).training
            },
        )

    def _short_range_lead(
        self, rows: pd.DataFrame, training: FeatureRows, test: FeatureRows
    ) -> dict[str, Estimate]:
        leads = {}
        for name in FORECASTS:
            log.info("Tuning trees to forecast %s.", name)
            ours, latest = as_outcome(rows, name, f"later_{name}"), self.split.latest_presentation
            if len(ours) and (trees := tree_forecasts(training, test, latest, name)) is not None:
                leads[name] = changes_by_day(ours, trees)["mean"]["auc"]
        return leads

    def _without(
        self, module: str, ours: pd.DataFrame, training: FeatureRows, test: FeatureRows, tuning: Tuning
    ) -> pd.DataFrame:
        log.info("Training without %s.", module)
        model, rows = self.predict(self.split.without(module))
        others, own = training.facts.code_module != module, test.facts.code_module == module
        baselines = baseline_risks(training.take(others), test.take(own), tuning, model.preset)
        return _beside(ours, "unseen", rows).merge(baselines, on=KEY)


def _beside(risks: pd.DataFrame, name: str, rows: pd.DataFrame) -> pd.DataFrame:
    return risks.merge(rows[[*KEY, "risk"]].rename(columns={"risk": name}), on=KEY)
