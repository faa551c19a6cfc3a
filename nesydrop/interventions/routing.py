"""Routing: which intervention each student gets, and how urgently (after the paper's section 3.7)."""

import numpy as np
import pandas as pd

from nesydrop.explain.situation import Concern, Situations
from nesydrop.interventions.priority import silent
from nesydrop.interventions.terms import Basis, Intervention, Severity
from nesydrop.model.scoring import Scores

ROUTES = {
    Concern.NOT_STARTED: Intervention.REENGAGEMENT,
    Concern.AWAY: Intervention.REENGAGEMENT,
    Concern.NEW: Intervention.RESOURCES,
    Concern.MISSING_WORK: Intervention.RESOURCES,
    Concern.LOW_MARKS: Intervention.SCORE_SUPPORT,
    Concern.FALLING_MARKS: Intervention.SCORE_SUPPORT,
    Concern.EARLIER_WORK: Intervention.RESOURCES,
    Concern.LITTLE_STUDY: Intervention.RESOURCES,
    Concern.NO_FORUM: Intervention.PEERS,
    Concern.NONE: Intervention.PEERS,
}
STANDARD, URGENT = 0.3, 0.7
"""How far the risk is from the at-risk threshold to 1: risks of 0.65 and 0.85 by default."""


def route(scores: Scores) -> pd.DataFrame:
    """A row for every student of `scores`. `trigger` is the concern that decided.

    An urgent student whose latest work is missing is escalated if they are also away or have missed more. One
    who has gone silent is not, because the check-in asks first whether they are still there.
    """
    situations, threshold = Situations(scores), scores.model.preset.at_risk
    holds = dict(zip(Concern, situations.concerns.T, strict=True))
    first = situations.concerns.argmax(axis=1)
    height = (scores.risk - threshold) / (1 - threshold)
    urgent = (height >= URGENT) & ~situations.new
    worse = holds[Concern.AWAY] | (situations.overdue.sum(axis=1) > 1)
    escalated = urgent & holds[Concern.MISSING_WORK] & worse & ~silent(scores)
    usual = np.array([ROUTES[concern] for concern in Concern])[first]
    trigger = np.array(list(Concern))[first]
    columns = {
        "code_module": scores.snapshot.course.module,
        "code_presentation": scores.snapshot.course.presentation,
        "id_student": scores.snapshot.students.id_student,
        "risk": scores.risk,
        "at_risk": scores.at_risk,
        "intervention": np.where(escalated, Intervention.ESCALATION, usual),
        "severity": np.select(
            [urgent, height >= STANDARD], [Severity.URGENT, Severity.STANDARD], Severity.GENTLE
        ),
        "basis": np.where(trigger == Concern.NONE, Basis.FORECAST, Basis.OBSERVED),
        "trigger": trigger,
    }
    return pd.DataFrame(columns)
