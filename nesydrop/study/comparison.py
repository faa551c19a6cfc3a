"""The paper's main figures beside ours."""

import math
from typing import Any

from nesydrop.study.pieces import Result
from nesydrop.study.printed import PRINTED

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
