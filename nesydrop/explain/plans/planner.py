"""The planner: the search for each student's plan, and its steps in words."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nesydrop.cohorts.activity import NAVIGATION
from nesydrop.cohorts.edits import clicks_of, joined, work_by
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import Clicks
from nesydrop.explain.plans.effort import ExtraActivity, ExtraWork
from nesydrop.explain.plans.plan import NO_EFFORT, Effort, HandIn, Plan, Resource
from nesydrop.explain.plans.what_if import WhatIf, keep_pace
from nesydrop.explain.wording import counted, listed, spoken
from nesydrop.model.scoring import Scores, on_track, score_snapshot
from nesydrop.settings.explain import ExplainSettings

MOST_NAMED = 3


class PlanWriter:
    def __init__(self, tonight: Measures, days: int, users: np.ndarray) -> None:
        """Resources are ranked by their `users`, with navigation pages last."""
        self._tonight, self._days = tonight, days
        leads_elsewhere = tonight.activity.is_in(NAVIGATION)
        self._rank = np.argsort(np.lexsort((-users, leads_elsewhere)))
        snapshot = tonight.snapshot
        self._course, self._today = snapshot.course, snapshot.day
        self._assessments = snapshot.assessments[["id_assessment", "assessment_type", "date"]].to_numpy()
        self._resources = [
            Resource(*row) for row in snapshot.resources[["id_site", "activity_type"]].to_numpy()
        ]

    def unopened(self, rows: np.ndarray, clicks: Clicks) -> list[tuple[Resource, ...]]:
        """For each of `rows`, the resources in `clicks` that they have never opened, in order of use."""
        opened = self._tonight.activity.by_resource[rows].sign()
        planned = csr_array((clicks.count, (clicks.student, clicks.resource)), shape=opened.shape).sign()
        new = planned > opened
        each = (new.indices[start:stop] for start, stop in pairwise(new.indptr))
        ranked = (found[self._rank[found].argsort()].tolist() for found in each)
        return [tuple(self._resources[number] for number in numbers) for numbers in ranked]

    def plan(
        self,
        submitted: np.ndarray,
        resources: tuple[Resource, ...],
        effort: Effort,
        recent: Effort,
        *risks: float,
    ) -> Plan:
        hand_in = tuple(
            self._hand_in(int(k), int(submitted[k])) for k in np.flatnonzero(~np.isnan(submitted))
        )
        steps = (*_work_steps(hand_in), *_activity_steps(self._days, resources, effort, recent))
        steps = steps if self._days else ("Talk over what comes after the course",)
        until = self._course.date_of(self._today + self._days)
        return Plan(self._days, until, steps, hand_in, resources, effort, recent, *risks)

    def _hand_in(self, assessment: int, day: int) -> HandIn:
        identifier, kind, deadline = self._assessments[assessment]
        date_of = self._course.date_of
        return HandIn(identifier, kind, date_of(int(deadline)), date_of(day), deadline <= self._today)


def _work_steps(hand_in: tuple[HandIn, ...]) -> list[str]:
    def named(work: HandIn) -> str:
        name = f"{work.assessment_type} {work.id_assessment}"
        if work.by == work.deadline:
            return f"{name} by its deadline of {spoken(work.by)}"
        due = "overdue since" if work.overdue else "due"
        return f"{name} ({due} {spoken(work.deadline)}) by {spoken(work.by)}"

    in_turn = sorted(hand_in, key=lambda work: work.by)
    return [f"Hand in {listed([named(work) for work in in_turn])}"] if hand_in else []


def _activity_steps(days: int, resources: tuple[Resource, ...], effort: Effort, recent: Effort) -> list[str]:
    if effort == recent:
        return ["Keep up the present pace of study" if recent.clicks else "Agree how to get going"]
    steps = [
        f"Study online on {effort.active_days} of the next {counted(days, 'day')}, spread evenly, with about "
        f"{counted(round(effort.clicks / effort.active_days), 'click')} on each "
        f"(lately {counted(recent.active_days, 'day')} and {counted(recent.clicks, 'click')} in all)"
    ]
    if resources:
        names = listed(
            [f"{resource.activity_type} {resource.id_site}" for resource in resources[:MOST_NAMED]]
        )
        which = f", starting with {names}" if len(resources) > MOST_NAMED else f": {names}"
        steps.append(
            f"Open {counted(len(resources), 'new resource')} that on-track classmates are using{which}"
        )
    if effort.forum_days > recent.forum_days:
        steps.append(f"Take part in the forum on {counted(effort.forum_days, 'day')}")
    return steps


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
        self.tonight, self._threshold = scores.measures, scores.model.preset.at_risk
        self.status_quo = keep_pace(self.tonight, settings.plan_days)
        self._later = WhatIf(score_snapshot(scores.model, self.status_quo.snapshot))
        classmates = on_track(scores)
        self._activity = ExtraActivity(
            self._later.scores.measures, self._own_clicks(classmates), len(classmates), self.status_quo.days
        )
        self.limit = self._activity.classmates.percentile(settings.effort_percentile)
        usual = self._activity.classmates.percentile(min(settings.effort_percentile, 50))
        self._ladder = _ladder(usual, self.limit)
        self._work = ExtraWork(self.tonight, self.status_quo, classmates, settings.effort_percentile)

    def plans(self, rows: np.ndarray) -> list[Plan]:
        """For ascending `rows`."""
        events = self.search(rows)
        own = self._own_clicks(rows)
        before, after = (self._activity.pace(part, len(rows)) for part in (own, joined(own, events.clicks)))
        writer = PlanWriter(self.tonight, self.status_quo.days, self._activity.users)
        unopened = writer.unopened(rows, events.clicks)
        risks = zip(events.risk.tolist(), self._later.scores.risk[rows].tolist(), strict=True)
        efforts = zip(after.efforts.tolist(), before.efforts.tolist(), strict=True)
        return [
            writer.plan(submitted, resources, Effort(*effort), Effort(*recent), *risk, self._threshold)
            for submitted, resources, (effort, recent), risk in zip(
                events.submitted, unopened, efforts, risks, strict=True
            )
        ]

    def search(self, rows: np.ndarray) -> PlanEvents:
        """Climb the ladder, with everyone who is not yet under `AIM`."""
        risk, submitted = np.full(len(rows), np.inf), self.status_quo.submitted[rows]
        clicks = self._own_clicks(rows[:0])
        for aim, ahead in self._ladder:
            left = np.flatnonzero(risk >= AIM)
            if not len(left):
                break
            students = rows[left]
            extra = self._activity.clicks(self._activity.pace(self._own_clicks(students), len(left)), aim)
            days = self._work.submissions(students, ahead=ahead)
            work = work_by(self.status_quo.snapshot.day, self.tonight, students, days)
            found = self._later.risk(students, extra, work)

            better = found < risk[left] - LEAST_GAIN
            risk[left[better]], submitted[left[better]] = found[better], days[better]
            adopted = replace(extra, student=left[extra.student]).take(better[extra.student])
            clicks = joined(clicks.take(~np.isin(clicks.student, left[better])), adopted)
        return PlanEvents(rows, clicks, submitted, risk)

    def _own_clicks(self, rows: np.ndarray) -> Clicks:
        return clicks_of(self.status_quo.clicks, rows, self.tonight.size)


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
