"""The paper's interventions (section 3.7), which go by observed atoms alone."""

import numpy as np
import pandas as pd

from nesydrop.explain.explanations import explain_student
from nesydrop.interventions.actions import Actions, ResourceRanking, match_peers
from nesydrop.interventions.routing import COLLAPSE, CORE_ATOMS, ROUTES, route_table
from nesydrop.interventions.terms import Basis, Intervention
from nesydrop.model.scoring import Scores
from nesydrop.pipeline.cohort_data import cohort_data
from nesydrop.reports.cohort_data import CohortData
from nesydrop.settings.explain import ExplainSettings

NO_ROUTE = "none"
PUBLISHED_ROUTES = ROUTES | {"login_inactive": Intervention.PEERS}


def published_routes(scores: Scores) -> pd.DataFrame:
    """As `route`, but a student with no observed atom gets `NO_ROUTE`."""
    observed = pd.DataFrame(scores.observed, columns=[atom.name for atom in scores.model.preset.recipe.atoms])
    holds = observed.assign(**{COLLAPSE: observed[list(CORE_ATOMS)].all(axis=1)})
    triggers = [name for name in PUBLISHED_ROUTES if name in holds]
    trigger = np.select(list(holds[triggers].to_numpy().T), triggers, NO_ROUTE)
    return route_table(scores, trigger, Basis.OBSERVED.value, observed.sum(axis=1), PUBLISHED_ROUTES)


def published_card(scores: Scores, row: int) -> CohortData:
    """A student's card. Resources are ranked by all use so far, and any on-track student is a peer."""
    cases = published_routes(scores).loc[[row]].assign(raised=False)
    actions = Actions(scores, cases, frozenset(), 0)
    actions.resources = ResourceRanking(scores, scores.measures.activity.by_resource, "have used")
    actions.peers = match_peers(scores.embedding, [row], np.flatnonzero(~scores.at_risk), 1)
    return cohort_data(scores, cases, actions, [explain_student(scores, row, ExplainSettings())], {})
