"""The paper's interventions (section 3.7), which go by observed atoms alone."""

from functools import cached_property

import numpy as np
import pandas as pd

from nesydrop.interventions.actions import Actions, ResourceRanking, match_peers
from nesydrop.interventions.routing import COLLAPSE, CORE_ATOMS, ROUTES, route_table
from nesydrop.interventions.terms import Basis, Intervention
from nesydrop.model.scoring import Scores
from nesydrop.reports.tutors.cohort_night import CohortNight

NO_ROUTE = "none"
PUBLISHED_ROUTES = ROUTES | {"login_inactive": Intervention.PEERS}


def published_routes(scores: Scores) -> pd.DataFrame:
    """As `route`, but a student with no observed atom gets `NO_ROUTE`."""
    observed = pd.DataFrame(scores.observed, columns=[atom.name for atom in scores.model.preset.recipe.atoms])
    holds = observed.assign(**{COLLAPSE: observed[list(CORE_ATOMS)].all(axis=1)})
    triggers = [name for name in PUBLISHED_ROUTES if name in holds]
    trigger = np.select(list(holds[triggers].to_numpy().T), triggers, NO_ROUTE)
    return route_table(scores, trigger, Basis.OBSERVED.value, observed.sum(axis=1), PUBLISHED_ROUTES)


class PublishedNight(CohortNight):
    """Resources are ranked by all use so far, and any on-track student is a peer, without limit."""

    @cached_property
    def routes(self) -> pd.DataFrame:
        return published_routes(self.scores)

    @cached_property
    def content(self) -> Actions:
        scores, rows = self.scores, self.cases.index.tolist()
        actions = Actions(scores, self.cases, frozenset(), 0)
        actions.resources = ResourceRanking(scores, scores.measures.activity.by_resource, "have used")
        actions.peers = match_peers(scores.embedding, rows, np.flatnonzero(~scores.at_risk), len(rows))
        return actions
