"""The search for each student's plan: the lightest that brings the risk down enough, or else the best."""

from dataclasses import dataclass, replace

import numpy as np

from nesydrop.cohorts.timeline import Clicks
from nesydrop.explain.carrying_on import carry_on
from nesydrop.explain.extra_activity import ExtraActivity
from nesydrop.explain.on_track import on_track
from nesydrop.explain.plan import NO_EFFORT, Effort, Plan
from nesydrop.explain.plan_steps import PlanWriter
from nesydrop.explain.what_if import WhatIf, clicks_of, joined, work_by
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.settings.explain import ExplainSettings

AIM = 0.45
"""A lighter plan must get this low to be preferred, so that it does not merely scrape under the line."""
LEAST_GAIN = 0.001
"""A heavier plan must lower the risk by this much more."""
CATCH_UP_DAYS = 7


@dataclass(frozen=True)
class PlanEvents:
    """What the plans of `rows` add to carrying on. Students are counted within `rows`."""

    rows: np.ndarray
    clicks: Clicks
    submitted: np.ndarray
    """Students by assessments: the day to hand in, else NaN."""
    risk: np.ndarray


class Planner:
    """Every plan hands in the work that is owed. Plans differ in how much activity they add."""

    def __init__(self, scores: Scores, settings: ExplainSettings) -> None:
        self.tonight = scores.measures
        self.carrying_on = carry_on(self.tonight, settings.plan_days)
        self._later = WhatIf(score_snapshot(scores.model, self.carrying_on.snapshot))
        classmates = on_track(scores)
        self._extra = ExtraActivity(
            self.tonight, self._own_clicks(classmates), len(classmates), self.carrying_on.days
        )
        self.limit = self._extra.classmates.percentile(settings.effort_percentile)
        handed_in = (~np.isnan(self.carrying_on.snapshot.work.submitted[classmates])).sum(axis=1)
        self.most_submissions = int(np.percentile(handed_in, settings.effort_percentile))
        """By the plan's last day, counted from the start of the course."""
        self._aims = self._ladder(settings.effort_percentile)

    def plans(self, rows: np.ndarray) -> list[Plan]:
        """For ascending `rows`."""
        events = self.search(rows)
        own = self._own_clicks(rows)
        before, after = (self._extra.pace(part, len(rows)) for part in (own, joined(own, events.clicks)))
        writer = PlanWriter(self.tonight, self.carrying_on.days, self._extra.users)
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
        submitted = self._submissions(rows)
        risk, chosen = np.full(len(rows), np.inf), np.zeros(len(rows), int)
        tried = [self._own_clicks(rows[:0])] * len(self._aims)
        for number, aim in enumerate(self._aims):
            left = np.flatnonzero(risk >= AIM)
            if not len(left):
                break
            extra = self._extra.clicks(self._extra.pace(self._own_clicks(rows[left]), len(left)), aim)
            work = work_by(self.carrying_on.snapshot.day, self.tonight, rows[left], submitted[left])
            found = self._later.risk(rows[left], extra, work)
            better = found < risk[left] - LEAST_GAIN
            risk[left[better]], chosen[left[better]] = found[better], number
            tried[number] = replace(extra, student=left[extra.student])
        kept = (part.take(chosen[part.student] == number) for number, part in enumerate(tried))
        return PlanEvents(rows, joined(*kept), submitted, risk)

    def _ladder(self, limit: float) -> list[Effort]:
        """From no more activity up to the limit, each step first without the forum."""
        aims = [NO_EFFORT]
        for share in (1 / 3, 2 / 3, 1):
            aim = self._extra.classmates.percentile(limit * share)
            aims += [replace(aim, forum_days=0, forum_clicks=0), aim]
        return list(dict.fromkeys(aims))

    def _submissions(self, rows: np.ndarray) -> np.ndarray:
        """Coming work on its deadline and missed work within a week: the weightiest, up to the limit."""
        work, today = self.tonight.coursework, self.tonight.snapshot.day
        until = self.carrying_on.snapshot.day
        day = np.where(work.due, min(today + CATCH_UP_DAYS, until), np.maximum(work.deadline, today + 1))
        anyway = ~np.isnan(self.carrying_on.submitted[rows])
        owed = ~work.submitted[rows] & ~anyway & (today < day) & (day <= until)
        room = self.most_submissions - (work.submitted[rows] | anyway).sum(axis=1)
        order = np.argsort(-work.weight, kind="stable")
        owed[:, order] &= owed[:, order].cumsum(axis=1) <= room[:, None]
        return np.where(owed | anyway, day, np.nan)

    def _own_clicks(self, rows: np.ndarray) -> Clicks:
        return clicks_of(self.carrying_on.clicks, rows, self.tonight.size)
