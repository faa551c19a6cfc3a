"""Resource recommendation: what on-track classmates are using and the student has not opened."""

import numpy as np

from nesydrop.cohorts.activity import NAVIGATION, popularity
from nesydrop.explain.on_track import on_track
from nesydrop.interventions.action import Action
from nesydrop.model.scoring import Scores

RECOMMENDED = 5
LEAST_SHARE = 0.05
"""A resource that fewer classmates use than this is not part of the course's current work."""


class ResourceRanking:
    """By the share of on-track students who opened each in the last 14 study days, or `ever`.

    Menus and home pages are left out.
    """

    def __init__(self, scores: Scores, *, ever: bool = False) -> None:
        self.activity = activity = scores.measures.activity
        used = activity.by_resource if ever else activity.recently_by_resource
        self.share = popularity(used[on_track(scores)])
        self.who = "classmates" if scores.at_risk.all() else "on-track classmates"
        self.when = "have used" if ever else "are using now"
        wanted = (self.share >= LEAST_SHARE) & ~activity.is_in(NAVIGATION)
        order = np.argsort(-self.share, kind="stable")
        self.ranked = order[wanted[order]]
        resources = scores.snapshot.resources
        self.names = (resources.activity_type.astype(str) + " " + resources.id_site).tolist()

    def action(self, row: int) -> Action:
        visits = self.activity.by_resource
        opened = visits.indices[visits.indptr[row] : visits.indptr[row + 1]]
        chosen = self.ranked[~np.isin(self.ranked, opened)][:RECOMMENDED]
        if not len(chosen):
            return Action.plain(
                f"Ask what is holding up the work: there is nothing unopened that {self.who} {self.when}."
            )
        lead = f"Point the student to unopened resources that {self.who} {self.when}"
        rows = tuple((self.names[resource], f"{self.share[resource]:.0%}") for resource in chosen)
        listed = ", ".join(f"{name} ({share})" for name, share in rows)
        return Action(f"{lead}: {listed}.", f"{lead}.", ("Resource", f"Share of {self.who}"), rows)
