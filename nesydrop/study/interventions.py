"""The paper's interventions (section 3.7), which go by observed atoms alone."""

import numpy as np
import pandas as pd

from nesydrop.cohorts.activity import ACTIVITY_GROUPS, popularity
from nesydrop.explain.explanations import explain_student
from nesydrop.explain.results import Explanation
from nesydrop.interventions.actions import Action, marks_table, match_peers, work_table
from nesydrop.interventions.terms import Basis, Intervention, Severity
from nesydrop.model.scoring import Scores, on_track
from nesydrop.pipeline.cohort_data import cohort_data
from nesydrop.reports.cohort_data import CohortData
from nesydrop.settings import ExplainSettings

NO_ROUTE = "none"
ROUTES = (
    (("vle_drop", "assessment_gap", "login_inactive", "forum_silent"), Intervention.ESCALATION),
    (("score_declining",), Intervention.SCORE_SUPPORT),
    (("assessment_gap",), Intervention.RESOURCES),
    (("vle_drop",), Intervention.REENGAGEMENT),
    (("login_inactive",), Intervention.PEERS),
    (("forum_silent",), Intervention.PEERS),
)
"""The first whose atoms all hold decides."""
RECOMMENDED = 5


def published_routes(scores: Scores) -> pd.DataFrame:
    """A row for each student at risk. Severity counts their atoms, and with none they get `NO_ROUTE`."""
    observed = pd.DataFrame(scores.observed, columns=[atom.name for atom in scores.model.preset.recipe.atoms])
    holding = [observed[list(atoms)].all(axis=1) for atoms, _ in ROUTES]
    alarms = observed.sum(axis=1)
    routes = scores.snapshot.students[["id_student"]].assign(
        risk=scores.risk,
        intervention=np.select(holding, [intervention for _, intervention in ROUTES], NO_ROUTE),
        severity=np.select([alarms >= 4, alarms >= 2], [Severity.URGENT, Severity.STANDARD], Severity.GENTLE),
        basis=Basis.OBSERVED.value,
    )
    return routes[scores.at_risk]


def published_action(scores: Scores, student: Explanation, intervention: str) -> Action:
    activity, row, rows = scores.measures.activity, student.row, []
    match intervention:
        case Intervention.ESCALATION:
            return Action("Ask the instructor to phone or meet the student.", *work_table(student.situation))
        case Intervention.SCORE_SUPPORT:
            return Action("Offer to go through the marked work.", *marks_table(student.situation))
        case Intervention.RESOURCES:
            text, heading = "Recommend resources that they never opened.", ("Resource", "On-track students")
            share = popularity(activity.by_resource[on_track(scores)])
            share[activity.by_resource[[row]].indices] = 0
            best = np.argsort(-share, kind="stable")[:RECOMMENDED]
            rows = [(scores.snapshot.resources.id_site[k], f"{share[k]:.0%}") for k in best if share[k]]
        case Intervention.REENGAGEMENT:
            text, heading = "Invite the student back to the site.", ("Activity so far", "Clicks")
            clicks = zip(ACTIVITY_GROUPS, activity.by_group[row], strict=True)
            rows = [(group.capitalize(), f"{count:.0f}") for group, count in clicks if count]
        case _:
            text, heading = "Offer a study group with the nearest on-track students.", ("Classmate", "Risk")
            peers = match_peers(scores.embedding, [row], np.flatnonzero(~scores.at_risk), 1)[row]
            rows = [(scores.snapshot.students.id_student[k], f"{scores.risk[k]:.0%}") for k in peers]
    return Action(text, heading, tuple(rows))


def published_card(scores: Scores, row: int) -> CohortData:
    cases, student = published_routes(scores).loc[[row]], explain_student(scores, row, ExplainSettings())
    action = published_action(scores, student, cases.intervention[row])
    return cohort_data(scores, cases, lambda _: action, [student], {})
