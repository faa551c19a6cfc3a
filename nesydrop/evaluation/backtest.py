"""The model, trained on earlier presentations, against the baselines on later ones."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nesydrop.evaluation.appraisal import Appraisal, appraise
from nesydrop.evaluation.baselines import Tuning, baseline_risks, tune
from nesydrop.evaluation.comparison import Performance, compare_models
from nesydrop.evaluation.feature_rows import FeatureRows, feature_rows
from nesydrop.evaluation.good_deeds import DeedCheck, check_good_deeds
from nesydrop.evaluation.hindsight import score_in_hindsight
from nesydrop.evaluation.metrics import KEY
from nesydrop.evaluation.split import Split
from nesydrop.model.network import NeSyDrop
from nesydrop.model.training import train_on_courses
from nesydrop.settings import Settings
from nesydrop.tables.dataset import Dataset

FORMAT = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    """Everything in the report. It names no student."""

    data_version: str
    settings: Settings
    split: Split
    notes: tuple[str, ...]
    capacity: float
    tuning: Tuning
    models: dict[str, Performance]
    """By `comparison.MODELS`."""
    appraisal: Appraisal
    good_deeds: tuple[DeedCheck, ...]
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
        return model, score_in_hindsight(model, self.dataset, split.test, split.days)

    def compare(
        self, model: NeSyDrop, rows: pd.DataFrame, *, capacity: float, leave_modules_out: bool
    ) -> Findings:
        """`model` and `rows` are what `predict` gave."""
        log.info("Tuning the baselines on %s.", self.split.latest_presentation)
        training = feature_rows(model, self.dataset, self.split.training)
        facts = training.facts
        training = training.take(facts.dropout.notna() & (facts.lottery >= self.settings.model.holdout_share))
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
            tuning=tuning,
            models=compare_models(risks, compared, capacity),
            appraisal=appraise(rows, model.preset, capacity),
            good_deeds=check_good_deeds(model, self.dataset, self.split),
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
