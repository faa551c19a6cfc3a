"""Reasons, rule chains, SHAP, LIME and plans: for a cohort's students at risk, or for any one student."""

import numpy as np

from nesydrop.explain.lime import FactorLime
from nesydrop.explain.plans.plan import NO_EFFORT, Plan
from nesydrop.explain.plans.planner import Planner
from nesydrop.explain.reasons import Reasons
from nesydrop.explain.results import AtomShap, Explanation, Explanations, LimeBar, rule_chains
from nesydrop.explain.shap import ShapValues, atom_shap, atom_shap_by_library, stratified_background
from nesydrop.model.scoring import Scores
from nesydrop.settings.explain import ExplainSettings


def explain_cohort(scores: Scores, settings: ExplainSettings) -> Explanations:
    """Batched, and without the `shap` and `lime` libraries."""
    preset = scores.model.preset
    if not scores.measures.size:
        return Explanations({}, np.zeros((len(preset.recipe.atoms), preset.width)), NO_EFFORT)
    rows = np.flatnonzero(scores.at_risk)
    everyone = atom_shap(scores, background=_background(scores, settings))
    shap = ShapValues(everyone.values[rows], everyone.base, everyone.output[rows])
    lime, planner = FactorLime(scores, settings), Planner(scores, settings)
    students = _gather(scores, rows, shap, lime.bars(rows, lime.weights(rows)), planner.plans(rows))
    population_shap = np.abs(everyone.values).mean(axis=0)
    return Explanations({student.row: student for student in students}, population_shap, planner.limit)


def explain_student(scores: Scores, row: int, settings: ExplainSettings) -> Explanation:
    """What `explain_cohort` gives, from the libraries themselves. The student need not be at risk."""
    rows = np.array([row])
    shap = atom_shap_by_library(scores, rows, _background(scores, settings))
    lime = FactorLime(scores, settings)
    bars = lime.bars(rows, lime.weights_by_library(rows))
    return _gather(scores, rows, shap, bars, Planner(scores, settings).plans(rows))[0]


def _background(scores: Scores, settings: ExplainSettings) -> np.ndarray:
    return stratified_background(scores.embedding, scores.risk, settings.shap_background)


def _gather(
    scores: Scores, rows: np.ndarray, shap: ShapValues, bars: list[tuple[LimeBar, ...]], plans: list[Plan]
) -> list[Explanation]:
    reasons, chains = Reasons(scores), rule_chains(scores, rows.tolist())
    identifiers = scores.snapshot.students.id_student.iloc[rows].tolist()
    bases, outputs = shap.base.tolist(), shap.output.tolist()
    return [
        Explanation(
            id_student=identifiers[k],
            row=row,
            reason=reasons.reason(row, bars[k], chains[k]),
            chain=chains[k],
            lime=bars[k],
            shap=tuple(
                AtomShap(atom.name, atom.label, *parts)
                for atom, *parts in zip(chains[k].atoms, bases, outputs[k], shap.values[k], strict=True)
            ),
            plan=plans[k],
        )
        for k, row in enumerate(rows.tolist())
    ]
