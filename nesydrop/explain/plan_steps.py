"""A plan's events, put into words."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nesydrop.cohorts.activity import NAVIGATION
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.timeline import Clicks
from nesydrop.explain.plan import Effort, HandIn, Plan, Resource, counted, listed, spoken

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
        risk: float,
        risk_carrying_on: float,
    ) -> Plan:
        hand_in = tuple(
            self._hand_in(int(k), int(submitted[k])) for k in np.flatnonzero(~np.isnan(submitted))
        )
        steps = (*_work_steps(hand_in), *_activity_steps(self._days, resources, effort, recent))
        return Plan(
            days=self._days,
            until=self._course.date_of(self._today + self._days),
            steps=steps if self._days else ("Talk over what comes after the course",),
            hand_in=hand_in,
            resources=resources,
            effort=effort,
            recent_effort=recent,
            risk_after_plan=risk,
            risk_carrying_on=risk_carrying_on,
        )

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
