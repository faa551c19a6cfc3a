"""Which intervention each at-risk student gets, and how urgently (the paper's section 3.7)."""

import numpy as np
import pandas as pd

from nesydrop.cohorts import rowwise
from nesydrop.interventions.terms import Basis, Intervention, Severity
from nesydrop.model.scoring import Scores

LIKELY = 0.8
"""From this probability, a forecast atom counts towards severity and escalation as an observed one does."""

CORE_ATOMS = ("vle_drop", "assessment_gap", "login_inactive", "forum_silent")
COLLAPSE = "collapse"
NEVER_STARTED = "never_started"
ROUTES = {
    COLLAPSE: Intervention.ESCALATION,
    NEVER_STARTED: Intervention.ESCALATION,
    "score_declining": Intervention.SCORE_SUPPORT,
    "low_scores": Intervention.SCORE_SUPPORT,
    "assessment_gap": Intervention.RESOURCES,
    "vle_drop": Intervention.REENGAGEMENT,
    "login_inactive": Intervention.REENGAGEMENT,
    "forum_silent": Intervention.PEERS,
}
"""By trigger. The first that holds decides."""


def route(scores: Scores) -> pd.DataFrame:
    """A row for each at-risk student, indexed by their row of `scores`."""
    atoms = [atom.name for atom in scores.model.preset.recipe.atoms]
    observed = pd.DataFrame(scores.observed, columns=atoms)
    counted = observed | (scores.forecast >= LIKELY)
    conditions, triggers, bases = zip(
        (observed[list(CORE_ATOMS)].all(axis=1), COLLAPSE, Basis.OBSERVED),
        (_never_started(scores), NEVER_STARTED, Basis.OBSERVED),
        (counted[list(CORE_ATOMS)].all(axis=1), COLLAPSE, Basis.FORECAST),
        *((observed[atom], atom, Basis.OBSERVED) for atom in ROUTES if atom in atoms),
        strict=True,
    )
    trigger = np.select(conditions, triggers, np.array(atoms)[_outstanding_forecast(scores)])
    return route_table(
        scores, trigger, np.select(conditions, bases, Basis.FORECAST), counted.sum(axis=1), ROUTES
    )


def route_table(
    scores: Scores,
    trigger: np.ndarray,
    basis: np.ndarray | str,
    alarms: pd.Series,
    routes: dict[str, Intervention],
) -> pd.DataFrame:
    intervention = np.array([routes.get(name, name) for name in trigger], dtype=str)
    urgent = (alarms >= 4) | (intervention == Intervention.ESCALATION)
    everyone = scores.snapshot.students[["id_student"]].assign(
        code_module=scores.snapshot.course.module,
        code_presentation=scores.snapshot.course.presentation,
        risk=scores.risk,
        intervention=intervention,
        severity=np.select([urgent, alarms >= 2], [Severity.URGENT, Severity.STANDARD], Severity.GENTLE),
        basis=basis,
        trigger=trigger,
    )
    return everyone[scores.at_risk]


def _never_started(scores: Scores) -> np.ndarray:
    measures = scores.measures
    return np.isnan(measures.activity.first_login) & measures.coursework.missed.any(axis=1)


def _outstanding_forecast(scores: Scores) -> np.ndarray:
    """The atom whose forecast is furthest above that of on-track classmates.

    The likeliest atom would not do: most students have idle weeks by the end, including those who pass.
    """
    usual = np.nan_to_num(rowwise.mean(scores.forecast[~scores.at_risk].T))
    return (scores.forecast - usual).argmax(axis=1)
