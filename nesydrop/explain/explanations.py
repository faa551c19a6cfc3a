"""Reasons, rule chains, SHAP, LIME and plans: for a cohort's listed students, or for any one student."""

from collections.abc import Iterable

import numpy as np

from nesydrop.explain.lime import FactorLime
from nesydrop.explain.plans.planner import Planner
from nesydrop.explain.reasons import Reasons
from nesydrop.explain.results import AtomShap, Explanation, Explanations, LimeBar, rule_chains
from nesydrop.explain.shap import ShapValues, atom_shap, atom_shap_by_library, stratified_background
from nesydrop.explain.situation import Situations
from nesydrop.model.scoring import Scores
from nesydrop.settings import ExplainSettings


def explain_cohort(
    scores: Scores, settings: ExplainSettings, rows: Iterable[int] | None = None
) -> Explanations:
    """Of `rows`, or else of those at risk. Batched, and without the `shap` and `lime` libraries."""
    chosen = np.flatnonzero(scores.at_risk) if rows is None else np.unique(np.fromiter(rows, int))
    if not len(chosen):
        return Explanations({}, np.zeros((len(scores.model.preset.recipe.atoms), scores.model.preset.width)))
    shap, lime = atom_shap(scores, chosen, _background(scores, settings)), FactorLime(scores, settings)
    students = _gather(scores, chosen, shap, lime.bars(chosen, lime.weights(chosen)), settings)
    return Explanations({student.row: student for student in students}, np.abs(shap.values).mean(axis=0))


def explain_student(scores: Scores, row: int, settings: ExplainSettings) -> Explanation:
    """What `explain_cohort` gives, from the libraries themselves. The student need not be at risk."""
    rows = np.array([row])
    shap = atom_shap_by_library(scores, rows, _background(scores, settings))
    lime = FactorLime(scores, settings)
    bars = lime.bars(rows, lime.weights_by_library(rows))
    return _gather(scores, rows, shap, bars, settings)[0]


def _background(scores: Scores, settings: ExplainSettings) -> np.ndarray:
    return stratified_background(scores.embedding, scores.risk, settings.shap_background)


def _gather(
    scores: Scores,
    rows: np.ndarray,
    shap: ShapValues,
    bars: list[tuple[LimeBar, ...]],
    settings: ExplainSettings,
) -> list[Explanation]:
    cohort = Situations(scores)
    situations = [cohort.of(row) for row in rows.tolist()]
    plans = Planner(cohort, settings).plans(rows, situations)
    reasons, chains = Reasons(cohort), rule_chains(scores, rows.tolist())
    identifiers = scores.snapshot.students.id_student.iloc[rows].tolist()
    bases, outputs = shap.base.tolist(), shap.output.tolist()
    return [
        Explanation(
            id_student=identifiers[k],
            row=row,
            situation=situations[k],
            reason=reasons.reason(row, situations[k], bars[k]),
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
