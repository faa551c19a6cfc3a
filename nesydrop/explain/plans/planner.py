"""Plans: one small step, the work that can be handed in, and as much study as those who recovered did."""

from dataclasses import dataclass

import numpy as np

from nesydrop.cohorts.edits import work_by
from nesydrop.cohorts.snapshot import Clicks
from nesydrop.explain.plans.what_if import WhatIf, extra_days, keep_pace, online_on
from nesydrop.explain.results import Plan
from nesydrop.explain.situation import AWAY_DAYS, LATELY, Concern, Piece, Situation, Situations
from nesydrop.explain.wording import counted, listed, percent, spoken
from nesydrop.model.network import Recovery
from nesydrop.model.recovery import positions
from nesydrop.model.scoring import score_snapshot
from nesydrop.settings import ExplainSettings

MOST_PIECES = 3
CATCHING_UP_DAYS = 5
"""The what-if's guess at when overdue work comes in. The plan names no such day."""
FEWEST_RECOVERED = 10
UNGUIDED_DAYS = 2
"""Days of study added to a student's fortnight where too few recoveries say what is enough."""
CAVEAT = "This is the model's what-if, not a proven effect."


@dataclass(frozen=True)
class Demands:
    """What plans ask. Students are counted within the plans' rows."""

    days_online: np.ndarray
    """In all, and 0 where the student's own pace is enough."""
    asked: np.ndarray
    """Students by assessments: whether the plan asks for it."""
    clicks: Clicks
    """Added to the status quo."""
    submitted: np.ndarray
    """Students by assessments: the day that it comes in, asked for or not, else NaN."""


class Planner:
    def __init__(self, situations: Situations, settings: ExplainSettings) -> None:
        self._situations, self._percentile = situations, settings.effort_percentile
        self._scores = scores = situations.scores
        self.status_quo = keep_pace(scores, settings.plan_days)
        self._today, self._until = scores.snapshot.day, self.status_quo.snapshot.day
        self._recoveries: list[Recovery | None] = [None] * scores.measures.size
        if scores.model.recoveries:
            features = scores.graph["student"].x.cpu().numpy()
            found = positions(scores.model.preset.recipe, features, scores.risk, scores.graph.progress)
            self._recoveries = list(map(scores.model.recoveries.get, found))

    def plans(self, rows: np.ndarray, situations: list[Situation]) -> list[Plan]:
        """For ascending `rows`, whose `situations` these are."""
        demands = self.demands(rows)
        later = score_snapshot(self._scores.model, self.status_quo.snapshot)
        work = work_by(self._until, self._scores.measures, rows, demands.submitted)
        risks = zip(
            WhatIf(later).risk(rows, demands.clicks, work).tolist(), later.risk[rows].tolist(), strict=True
        )
        plans = []
        for k, (row, situation, risk) in enumerate(zip(rows, situations, risks, strict=True)):
            hand_in = tuple(situation.pieces[column] for column in np.flatnonzero(demands.asked[k]))
            days_online = int(demands.days_online[k])
            steps = self._steps(situation, hand_in, days_online)
            outlook = self._outlook(self._recoveries[row], *risk)
            plans.append(Plan(self._until - self._today, steps, hand_in, days_online, outlook, *risk))
        return plans

    def demands(self, rows: np.ndarray) -> Demands:
        days, clicks = self.status_quo.open_days, self.status_quo.clicks
        online = online_on(clicks, self._scores.measures.size, days)
        own, usual = online.sum(axis=1), self._situations.classmates
        unguided = np.minimum(
            own + self._scaled(UNGUIDED_DAYS), int(np.percentile(own[usual], self._percentile))
        )
        aims = np.array([self._aim(self._recoveries[row], own[row], unguided[row]) for row in rows], int)
        aims = np.minimum(np.maximum(aims, 1), len(days)) * self._situations.has_clicks
        aims[aims <= own[rows]] = 0
        asked, submitted = self._work(rows)
        return Demands(aims, asked, extra_days(online[rows], aims, days, clicks), submitted)

    def _aim(self, recovery: Recovery | None, own: int, unguided: int) -> int:
        """The median of those who recovered, or a day more than now, but never past the effort limit."""
        if not recovery or sum(recovery.days_active) < FEWEST_RECOVERED:
            return unguided
        usual, limit = (self._scaled(recovery.percentile(share)) for share in (50, self._percentile))
        return min(max(usual, own + 1), limit)

    def _scaled(self, days_a_fortnight: int) -> int:
        return round(days_a_fortnight * len(self.status_quo.open_days) / LATELY)

    def _work(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The latest open piece and the weightiest to come. Anyone away gets one: to come, if any is."""
        situations, work = self._situations, self._scores.measures.coursework
        deadline, days = work.deadline[rows], self.status_quo.open_days
        away = situations.days_away[rows, None] >= AWAY_DAYS
        coming = situations.coming[rows] & (deadline <= self._until)
        late = situations.open[rows] & ~(away & coming.any(axis=1, keepdims=True)) & (len(days) > 0)
        late &= late[:, ::-1].cumsum(axis=1)[:, ::-1] == 1
        room = np.where(away, 1, MOST_PIECES) - late.sum(axis=1, keepdims=True)
        order = np.argsort(-work.weight, kind="stable")
        coming &= coming[:, order].cumsum(axis=1)[:, order.argsort()] <= room
        caught_up = np.fmin(situations.cutoff, days[:CATCHING_UP_DAYS].max(initial=self._today))
        anyway = self.status_quo.submitted[rows]
        return coming | late, np.fmin(anyway, np.select([coming, late], [deadline, caught_up], np.nan))

    def _steps(self, situation: Situation, hand_in: tuple[Piece, ...], days_online: int) -> tuple[str, ...]:
        days, open_days = self._until - self._today, len(self.status_quo.open_days)
        if not days:
            return ("Talk over what comes after the course",)
        steps = [self._when_open(_first_step(situation))]
        for piece in (piece for piece in hand_in if piece.overdue):
            cutoff = f", which is accepted until {spoken(piece.cutoff)}" if piece.cutoff else ""
            steps.append(f"Hand in {piece.dated}{cutoff}")
        for deadline in sorted({piece.deadline for piece in hand_in if piece.coming and piece.deadline}):
            names = [piece.name for piece in hand_in if piece.deadline == deadline]
            steps.append(f"Hand in {listed(names)} by {spoken(deadline)}")
        if days_online > (situation.concern in (Concern.NOT_STARTED, Concern.AWAY)):
            span = counted(open_days, "day" if open_days == days else "open day")
            steps.append(f"Study online on {days_online} of the next {span}")
        return tuple(steps)

    def _when_open(self, step: str) -> str:
        snapshot, day = self._scores.snapshot, self._today + 1
        while day in snapshot.closed:
            day += 1
        if day == self._today + 1 or day > snapshot.course.length:
            return f"{step[0].upper()}{step[1:]}"
        return f"After the break, from {spoken(snapshot.course.date_of(day))}, {step}"

    def _outlook(self, recovery: Recovery | None, after: float, carrying_on: float) -> str:
        model, days = self._scores.model, self._until - self._today
        if not days:
            return "The course ends today, so no plan can change the risk."
        told = []
        if recovery:
            where = " at the university that the starter model learned from" if model.starter else ""
            students = counted(recovery.students, "past student")
            told.append(f"Of {students} in a similar position{where}, {recovery.passed:,} went on to pass.")
        if model.starter:
            return " ".join([*told, "A starter model gives no figure for what a plan would change."])
        with_plan, without = (percent(risk, model.preset.at_risk) for risk in (after, carrying_on))
        risks = f"{with_plan} with this plan, {without} carrying on as now"
        risks = f"{with_plan} with or without this plan" if with_plan == without else risks
        return " ".join([*told, f"Risk in {counted(days, 'day')}: {risks}.", CAVEAT])


def _first_step(situation: Situation) -> str:
    """Something that takes a few minutes. It has no pronoun, so that a tutor can say it or send it."""
    titled = next((resource.name for resource in situation.unopened if resource.name), "")
    current = f"open {titled}" if titled else "look at what the class is working on now"
    match situation.concern:
        case Concern.NEW if situation.last_seen:
            return current
        case Concern.NOT_STARTED | Concern.AWAY | Concern.NEW:
            return f"sign in to the module's site and {current}"
        case Concern.MISSING_WORK if situation.at_issue.open:
            return f"open {situation.at_issue.name} and note what is left to do"
        case Concern.MISSING_WORK | Concern.EARLIER_WORK:
            return f"note down what got in the way of {situation.at_issue.name}"
        case Concern.LOW_MARKS | Concern.FALLING_MARKS:
            return f"look back over {situation.at_issue.name} and pick one question to ask"
        case Concern.NO_FORUM:
            return "read the latest posts in the forum"
        case Concern.NONE if situation.next_piece and not titled:
            return f"put the deadline of {situation.next_piece.name} in a diary, with a day to start it"
    return current if titled else "pick a regular time in the week for this module"
