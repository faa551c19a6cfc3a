"""results.json: every figure of the study, with the one printed in the paper beside it."""

import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from pydantic_core import to_json

from nesydrop.model.device import best_device
from nesydrop.study.cache import CachedResult, Result
from nesydrop.study.claims import PRINTED, check_claims
from nesydrop.study.data import TEST_COHORTS, StudyData
from nesydrop.study.design import Design

COMPARED = (
    ("Enrolments", "data.enrolments", ","),
    ("Dropouts", "data.dropouts", ","),
    ("Accessed edges", "graphs.totals.accessed", ","),
    ("Scored submissions", "graphs.totals.scored", ","),
    ("Lift of assessment_gap", "data.atoms.assessment_gap.lift", ".1f"),
    ("Largest change in AUC over 25 threshold settings", "thresholds.largest_deviation", ".4f"),
    ("Test AUC", "accuracy.test.auc", ".3f"),
    ("Test macro F1", "accuracy.test.macro_f1", ".3f"),
    ("Random forest's AUC, setting B", "baselines.models.random_forest.b.auc", ".3f"),
    ("GNN-only's AUC, setting B", "baselines.models.gnn_only.b.auc", ".3f"),
    ("AUC with true atoms, setting C", "baselines.true_atoms.auc", ".3f"),
    ("Change in AUC with uniform rule weights", "ablations.ablated.uniform_weights.auc_change", "+.4f"),
    ("Faithfulness of R2", "rules.rules.inactive_and_silent.faithfulness", "+.4f"),
    ("Counterfactuals that flip (printed for 20 students)", "counterfactuals.everyone.flipped", ".0%"),
    ("Students at risk", "interventions.at_risk", ","),
)
"""Each figure's label, its path in the results and in `PRINTED`, and its format."""


def compare(measured: Result) -> list[Result]:
    """For the experiments that have run."""
    return [
        {"figure": label, "printed": at(PRINTED, path), "ours": at(measured, path), "format": spec}
        for label, path, spec in COMPARED
        if path.partition(".")[0] in measured
    ]


def at(figures: Result, path: str) -> Any:
    """What stands at a dotted path, or NaN."""
    found: Any = figures
    for key in path.split("."):
        if key not in found:
            return math.nan
        found = found[key]
    return found


FORMAT = 1


def gather_results(
    data: StudyData, design: Design, experiments: dict[str, CachedResult], models: list[CachedResult]
) -> Result:
    measured = {name: cached.result for name, cached in experiments.items()}
    presets = {"paper": "accuracy", "live": "live"}
    enrolments = sum(data.dataset.entry(name).students for name in data.roles)
    return {
        "format": FORMAT,
        "nesydrop": version("nesydrop"),
        "data_version": data.dataset.version,
        "oulad": data.cohorts("test") == list(TEST_COHORTS) and enrolments == PRINTED["data"]["enrolments"],
        "miniature": design != Design(),
        "split": data.roles,
        "test": {preset: measured[name]["test"] for preset, name in presets.items() if name in measured},
        "comparison": compare(measured),
        "claims": check_claims(measured),
        "experiments": measured,
        "printed": PRINTED,
        "machine": {"device": best_device().type, "threads": torch.get_num_threads()},
        "seconds": {
            cached.name: {"cpu": cached.cpu_seconds, "wall": cached.wall_seconds}
            for cached in (*models, *experiments.values())
        },
    }


def write_results(results: Result, path: Path) -> None:
    """A figure that is undefined is written as null."""
    path.write_bytes(to_json(results, indent=1, inf_nan_mode="null"))
