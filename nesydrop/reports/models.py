"""The pages about a model: its card, the monitor's report, and what the backtest shares with them."""

import math
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from nesydrop.cohorts.atoms import Atom
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.evaluation import fairness
from nesydrop.evaluation.fairness import ATTRIBUTES, FEWEST_CASES
from nesydrop.evaluation.metrics import FIGURES, Estimate
from nesydrop.evaluation.model_evaluation import FORECAST_CALIBRATION_LIMIT, Evaluation, evaluate
from nesydrop.evaluation.monitoring.alerts import Review
from nesydrop.model.network import NeSyDrop
from nesydrop.reports.pages import render
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course

FORMAT = 2
STAGES = {"Start": 0.0, "Halfway": 0.5, "End": 1.0}


def write_page_and_figures(page: Path, template: str, figures: Any, **values: Any) -> Path:
    """Write `page`, and the dataclass `figures` beside it as JSON, where an undefined figure is null."""
    html = render(
        template,
        figure_labels=FIGURES,
        attribute_labels=ATTRIBUTES,
        measure_labels=fairness.MEASURES,
        fewest_cases=fairness.FEWEST_CASES,
        forecast_limit=FORECAST_CALIBRATION_LIMIT,
        **values,
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    page.with_suffix(".json").write_bytes(TypeAdapter(type(figures)).dump_json(figures, indent=1))
    page.write_text(html, encoding="utf-8")
    return page


@dataclass(frozen=True)
class Provenance:
    version: str
    data_version: str
    as_of: date
    courses: tuple[Course, ...]
    holdout_share: float


@dataclass(frozen=True)
class GateRecord:
    """The gate's verdict on a version."""

    passed: bool
    reasons: tuple[str, ...]
    rival: str
    """What it had to match, in words. Empty if there was nothing."""
    figures: dict[str, dict[str, Estimate]]
    """`challenger` and `rival` on the same people: means over the days, by `metrics.FIGURES`."""


@dataclass(frozen=True)
class ModelCard:
    provenance: Provenance
    preset: str
    cohort_settings: CohortSettings
    features: tuple[str, ...]
    atoms: tuple[Atom, ...]
    weights: dict[str, list[float]]
    """Of each rule, at each of `STAGES` of a course."""
    bias: list[float]
    evaluation: Evaluation | None
    """None if too few people were held out."""
    starter: bool
    gate: GateRecord | None
    """None until it has been judged."""
    format: int = FORMAT


def write_model_card(
    folder: Path,
    model: NeSyDrop,
    held_out: pd.DataFrame,
    provenance: Provenance,
    gate: GateRecord | None = None,
) -> Path:
    """Write model_card.html and .json. `held_out` is `score_finished` of people in no model's loss."""
    preset = model.preset
    weights = zip(*(model.rules.weights(progress).tolist() for progress in STAGES.values()), strict=True)
    people = held_out.id_student[held_out.dropout.notna()].nunique() if len(held_out) else 0
    card = ModelCard(
        provenance=provenance,
        preset=preset.name,
        cohort_settings=model.cohort_settings,
        features=preset.recipe.features,
        atoms=preset.recipe.atoms,
        weights={rule.name: list(stages) for rule, stages in zip(preset.rules, weights, strict=True)},
        bias=[model.rules.bias(progress).item() for progress in STAGES.values()],
        evaluation=evaluate(held_out, preset) if people >= FEWEST_CASES else None,
        starter=model.starter,
        gate=gate,
    )
    varies = any(len(set(stages)) > 1 for stages in (card.bias, *card.weights.values()))
    return write_page_and_figures(
        folder / "model_card.html",
        "model_card.html",
        card,
        card=card,
        rules=sorted(preset.rules, key=lambda rule: -sum(card.weights[rule.name])),
        stages=list(STAGES) if varies else ["Weight"],
        atom_labels={atom.name: atom.label.lower() for atom in card.atoms},
        features=FEATURES,
        protected=[
            FEATURES[name].label.lower() for name in card.features if FEATURES[name].topic == "protected"
        ],
        modules=sorted({course.module for course in provenance.courses}),
    )


def monitor_page(review: Review) -> str:
    return render("monitor.html", review=review, attribute_labels=ATTRIBUTES, unbounded=math.inf)
