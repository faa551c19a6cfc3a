"""The content of the five interventions, for one cohort."""

import numpy as np
import pandas as pd

from nesydrop.explain.plan import Plan
from nesydrop.interventions.action import Action
from nesydrop.interventions.deadlines import Deadlines
from nesydrop.interventions.escalation import escalation
from nesydrop.interventions.marks import MarkComparison
from nesydrop.interventions.peers import match_peers, peer_matching
from nesydrop.interventions.reengagement import reengagement
from nesydrop.interventions.resources import ResourceRanking
from nesydrop.interventions.terms import Intervention
from nesydrop.model.scoring import Scores


class Actions:
    """`cases` is the cohort's caseload in priority order, indexed by row of `scores`.

    As published, resources are ranked by all use so far, and any on-track student is a peer without limit.
    """

    def __init__(
        self,
        scores: Scores,
        cases: pd.DataFrame,
        opted_out: frozenset[str],
        peer_limit: int,
        *,
        as_published: bool = False,
    ) -> None:
        self.scores = scores
        self.interventions = cases.intervention.to_dict()
        self.students = scores.snapshot.students.id_student.tolist()
        self.deadlines = Deadlines(scores.snapshot)
        self.resources = ResourceRanking(scores, ever=as_published)
        self.marks = MarkComparison(scores, self.deadlines)

        suitable = ~scores.at_risk & ~scores.snapshot.students.id_student.isin(opted_out).to_numpy()
        if not as_published:
            suitable &= ~scores.observed.any(axis=1) & (scores.measures.activity.clicks_in(14) > 0)
        # Those whom staff will contact tonight choose first, in case peers run short.
        seekers = cases[cases.intervention == Intervention.PEERS].sort_values(
            "raised", ascending=False, kind="stable"
        )
        limit = len(seekers) if as_published else peer_limit
        self.peers = match_peers(scores.embedding, seekers.index.tolist(), np.flatnonzero(suitable), limit)

    def of(self, row: int, plan: Plan) -> Action:
        match self.interventions[row]:
            case Intervention.ESCALATION:
                return escalation(self.scores, self.deadlines, row, plan)
            case Intervention.SCORE_SUPPORT:
                return self.marks.action(row)
            case Intervention.RESOURCES:
                return self.resources.action(row)
            case Intervention.REENGAGEMENT:
                return reengagement(self.scores, self.deadlines, row)
            case Intervention.PEERS:
                return peer_matching(self.peers[row], self.students)
        return Action.plain("No alarm holds, so the paper's routing gives no intervention.")
