"""Which intervention each at-risk student gets, and how urgently (the paper's section 3.7)."""

import numpy as np
import pandas as pd

from nesydrop.cohorts import rowwise
from nesydrop.interventions.terms import Basis, Intervention, Severity
from nesydrop.model.scoring import Scores

LIKELY = 0.8
"""From this probability, a forecast atom counts towards severity and escalation as an observed one does."""

CORE_ATOMS = ("vle_drop", "assessment_gap", "login_inactive", "forum_silent")
PUBLISHED_ROUTES = {
    "score_declining": Intervention.SCORE_SUPPORT,
    "low_scores": Intervention.SCORE_SUPPORT,
    "assessment_gap": Intervention.RESOURCES,
    "vle_drop": Intervention.REENGAGEMENT,
    "login_inactive": Intervention.PEERS,
    "forum_silent": Intervention.PEERS,
}
"""The first observed atom decides."""
# Someone who does not log in has to come back before a study group can help.
ROUTES = PUBLISHED_ROUTES | {"login_inactive": Intervention.REENGAGEMENT}

COLLAPSE = "collapse"
NEVER_STARTED = "never_started"
NO_ROUTE = "none"


def route(scores: Scores, *, as_published: bool = False) -> pd.DataFrame:
    """A row for each at-risk student, indexed by their row of `scores`.

    `trigger` is the atom that decided, or `COLLAPSE` or `NEVER_STARTED` for an escalation. As published,
    only observed atoms count, so a student with none of them gets `NO_ROUTE`.
    """
    atoms = [atom.name for atom in scores.model.preset.recipe.atoms]
    routes = PUBLISHED_ROUTES if as_published else ROUTES
    observed = pd.DataFrame(scores.observed, columns=atoms)
    counted = observed if as_published else observed | (scores.forecast >= LIKELY)

    # Each case is a condition, its trigger and its basis. The first that holds decides.
    cases = [(observed[list(CORE_ATOMS)].all(axis=1), COLLAPSE, Basis.OBSERVED)]
    if not as_published:
        cases.append((_never_started(scores), NEVER_STARTED, Basis.OBSERVED))
        cases.append((counted[list(CORE_ATOMS)].all(axis=1), COLLAPSE, Basis.FORECAST))
    cases += [(observed[atom], atom, Basis.OBSERVED) for atom in routes if atom in atoms]
    conditions, triggers, bases = zip(*cases, strict=True)
    otherwise = NO_ROUTE if as_published else np.array(atoms)[_outstanding_forecast(scores)]
    trigger = np.select(conditions, triggers, otherwise)

    routes = routes | dict.fromkeys((COLLAPSE, NEVER_STARTED), Intervention.ESCALATION)
    intervention = np.array([routes.get(name, NO_ROUTE) for name in trigger], dtype=str)
    alarms = counted.sum(axis=1)
    urgent = (alarms >= 4) | (intervention == Intervention.ESCALATION)
    course = scores.snapshot.course
    everyone = {
        "code_module": course.module,
        "code_presentation": course.presentation,
        "id_student": scores.snapshot.students.id_student,
        "risk": scores.risk,
        "intervention": intervention,
        "severity": np.select([urgent, alarms >= 2], [Severity.URGENT, Severity.STANDARD], Severity.GENTLE),
        "basis": np.select(conditions, bases, Basis.OBSERVED if as_published else Basis.FORECAST),
        "trigger": trigger,
    }
    return pd.DataFrame(everyone)[scores.at_risk]


def _never_started(scores: Scores) -> np.ndarray:
    measures = scores.measures
    return np.isnan(measures.activity.first_login) & measures.coursework.missed.any(axis=1)


def _outstanding_forecast(scores: Scores) -> np.ndarray:
    """The atom whose forecast is furthest above that of on-track classmates.

    The likeliest atom would not do: most students have idle weeks by the end, including those who pass.
    """
    usual = np.nan_to_num(rowwise.mean(scores.forecast[~scores.at_risk].T))
    return (scores.forecast - usual).argmax(axis=1)
