"""Instructor escalation: a conversation, with the plan as its talking points."""

import numpy as np

from nesydrop.explain.plan import Plan
from nesydrop.interventions.action import Action
from nesydrop.interventions.deadlines import Deadlines
from nesydrop.model.scoring import Scores


def escalation(scores: Scores, deadlines: Deadlines, row: int, plan: Plan) -> Action:
    lead = "Ask the instructor to phone or meet the student this week."
    if np.isnan(scores.measures.activity.first_login[row]):
        lead += " They have never logged in, so check that they can, and that they still mean to study."
    missed = np.flatnonzero(scores.measures.coursework.missed[row])
    return Action(
        text=f"{lead} Talking points: {'. '.join(plan.steps)}.",
        lead=f"{lead} Use the plan as talking points.",
        heading=("Missed work", "Was due"),
        rows=tuple((deadlines.names[piece], deadlines.dates[piece]) for piece in missed),
    )
