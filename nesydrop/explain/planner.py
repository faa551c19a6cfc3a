"""The search for each student's plan: the lightest that brings the risk down enough, or else the best."""

from dataclasses import dataclass, replace

import numpy as np

from nesydrop.cohorts.edits import clicks_of, joined, work_by
from nesydrop.cohorts.timeline import Clicks
from nesydrop.explain.carrying_on import carry_on
from nesydrop.explain.extra_activity import ExtraActivity
from nesydrop.explain.extra_work import ExtraWork
from nesydrop.explain.on_track import on_track
from nesydrop.explain.plan import NO_EFFORT, Effort, Plan
from nesydrop.explain.plan_steps import PlanWriter
from nesydrop.explain.what_if import WhatIf
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.settings.explain import ExplainSettings

AIM = 0.45
"""A lighter plan must get this low to be preferred, so that it does not merely scrape under the line."""
LEAST_GAIN = 0.001
"""A heavier plan must lower the risk by this much more."""


@dataclass(frozen=True)
class PlanEvents:
    """What the plans of `rows` add to carrying on. Students are counted within `rows`."""

    rows: np.ndarray
    clicks: Clicks
    submitted: np.ndarray
    """Students by assessments: the day to hand in, else NaN."""
    risk: np.ndarray


class Planner:
    """Every plan hands in the work that is owed. Plans differ in activity, and in working ahead."""

    def __init__(self, scores: Scores, settings: ExplainSettings) -> None:
        self.tonight = scores.measures
        self.carrying_on = carry_on(self.tonight, settings.plan_days)
        self._later = WhatIf(score_snapshot(scores.model, self.carrying_on.snapshot))
        classmates = on_track(scores)
        self._activity = ExtraActivity(
            self._later.scores.measures, self._own_clicks(classmates), len(classmates), self.carrying_on.days
        )
        self.limit = self._activity.classmates.percentile(settings.effort_percentile)
        usual = self._activity.classmates.percentile(min(settings.effort_percentile, 50))
        self._ladder = _ladder(usual, self.limit)
        self._work = ExtraWork(self.tonight, self.carrying_on, classmates, settings.effort_percentile)

    def plans(self, rows: np.ndarray) -> list[Plan]:
        """For ascending `rows`."""
        events = self.search(rows)
        own = self._own_clicks(rows)
        before, after = (self._activity.pace(part, len(rows)) for part in (own, joined(own, events.clicks)))
        writer = PlanWriter(self.tonight, self.carrying_on.days, self._activity.users)
        unopened = writer.unopened(rows, events.clicks)
        risks = zip(events.risk.tolist(), self._later.scores.risk[rows].tolist(), strict=True)
        efforts = zip(after.efforts.tolist(), before.efforts.tolist(), strict=True)
        return [
            writer.plan(submitted, resources, Effort(*effort), Effort(*recent), *risk)
            for submitted, resources, (effort, recent), risk in zip(
                events.submitted, unopened, efforts, risks, strict=True
            )
        ]

    def search(self, rows: np.ndarray) -> PlanEvents:
        """Climb the ladder, with everyone who is not yet under `AIM`."""
        risk, submitted = np.full(len(rows), np.inf), self.carrying_on.submitted[rows]
        clicks = self._own_clicks(rows[:0])
        for aim, ahead in self._ladder:
            left = np.flatnonzero(risk >= AIM)
            if not len(left):
                break
            students = rows[left]
            extra = self._activity.clicks(self._activity.pace(self._own_clicks(students), len(left)), aim)
            days = self._work.submissions(students, ahead=ahead)
            work = work_by(self.carrying_on.snapshot.day, self.tonight, students, days)
            found = self._later.risk(students, extra, work)

            better = found < risk[left] - LEAST_GAIN
            risk[left[better]], submitted[left[better]] = found[better], days[better]
            adopted = replace(extra, student=left[extra.student]).take(better[extra.student])
            clicks = joined(clicks.take(~np.isin(clicks.student, left[better])), adopted)
        return PlanEvents(rows, clicks, submitted, risk)

    def _own_clicks(self, rows: np.ndarray) -> Clicks:
        return clicks_of(self.carrying_on.clicks, rows, self.tonight.size)


def _ladder(usual: Effort, limit: Effort) -> list[tuple[Effort, bool]]:
    """Each rung is an effort, and whether to work ahead. The last asks for the work alone."""
    little_and_often = replace(limit, clicks=usual.clicks, forum_clicks=usual.forum_clicks)
    efforts = [
        variant
        for effort in (usual, little_and_often, limit)
        for variant in (replace(effort, forum_days=0, forum_clicks=0), effort)
    ]
    rungs = [(effort, ahead) for ahead in (False, True) for effort in efforts]
    return list(dict.fromkeys([*rungs, (NO_EFFORT, False)]))
