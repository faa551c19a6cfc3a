"""The five interventions: what a tutor is asked to do for one student."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.activity import ACTIVITY_GROUPS, NAVIGATION, popularity
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.cohorts.snapshot import Snapshot
from nesydrop.explain.plans.plan import Plan
from nesydrop.explain.wording import spoken
from nesydrop.interventions.terms import Intervention
from nesydrop.model.scoring import Scores, on_track


@dataclass(frozen=True, slots=True)
class Action:
    text: str
    """Complete in itself: the `action` column of interventions.csv."""
    lead: str
    """The same without the details that the table gives."""
    heading: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    """A table of the details, under `heading`."""
    message: str = ""
    """A draft addressed to the student. It never mentions risk or the model."""

    @classmethod
    def plain(cls, text: str) -> "Action":
        return cls(text, text)


class Deadlines:
    """Lists and arrays are in the order of the snapshot's assessments."""

    def __init__(self, snapshot: Snapshot) -> None:
        assessments = snapshot.assessments
        self.snapshot = snapshot
        self.days = assessments.date.to_numpy(float)
        self.names = (assessments.assessment_type.astype(str) + " " + assessments.id_assessment).tolist()
        self.dates = ["" if np.isnan(day) else spoken(snapshot.course.date_of(int(day))) for day in self.days]

    def upcoming(self, row: int) -> str:
        """The next piece of work that the student has yet to hand in, with its date. Empty if none."""
        ahead = np.flatnonzero((self.days >= self.snapshot.day) & np.isnan(self.snapshot.work.submitted[row]))
        return f"{self.names[ahead[0]]}, due {self.dates[ahead[0]]}" if len(ahead) else ""


def escalation(scores: Scores, deadlines: Deadlines, row: int, plan: Plan) -> Action:
    lead = "Ask the instructor to phone or meet the student this week."
    if np.isnan(scores.measures.activity.first_login[row]):
        lead += " They have never logged in, so check that they can, and that they still mean to study."
    missed = np.flatnonzero(scores.measures.coursework.missed[row])
    return Action(
        text=f"{lead} Talking points: {'. '.join(plan.steps)}.",
        lead=f"{lead} Use the plan as talking points.",
        heading=("Missed work", "Was due"),
        rows=tuple((deadlines.names[piece], deadlines.dates[piece]) for piece in missed),
    )


class MarkComparison:
    """The cohort's average is over the same pieces of work that the student has marks for."""

    def __init__(self, scores: Scores, deadlines: Deadlines) -> None:
        work = scores.measures.coursework
        self.deadlines = deadlines
        self.slope = scores.measures.of(FEATURES["mark_slope"].measure)
        cohort = np.where(np.isnan(work.score), np.nan, work.mean_mark)
        self.by_kind = {
            kind: [rowwise.mean(marks[:, work.kind == kind]) for marks in (work.score, cohort)]
            for kind in dict.fromkeys(work.kind.tolist())
        }

    def action(self, row: int) -> Action:
        rows = tuple(
            (kind, f"{own[row]:.0f}", f"{cohort[row]:.0f}", f"{round(own[row]) - round(cohort[row]):+d}")
            for kind, (own, cohort) in self.by_kind.items()
            if not np.isnan(own[row])
        )
        lead = "Offer to go through the marked work." if rows else "No marks yet: offer help with the work."
        if not np.isnan(slope := self.slope[row]):
            change = f"{'falling' if slope < 0 else 'rising'} by {abs(slope):.1f} points an assignment"
            lead += f" Marks are {change if abs(slope) >= 0.5 else 'level'}."
        upcoming = self.deadlines.upcoming(row)
        lead += f" Next deadline: {upcoming}." if upcoming else " No dated work is still to come."
        averages = "; ".join(f"{kind} {own} against the cohort's {cohort}" for kind, own, cohort, _ in rows)
        text = f"{lead} Average marks: {averages}." if rows else lead
        return Action(text, lead, ("Average mark", "Student", "Cohort", "Gap"), rows)


PEERS = 3
POOL = 2048
"""More candidates than this are dealt into pools, and students with them, so that the cost stays linear."""

Match = tuple[int, float]
"""A peer's row, and their cosine similarity."""


def match_peers(
    embedding: np.ndarray, seekers: Sequence[int], candidates: np.ndarray, limit: int
) -> dict[int, list[Match]]:
    """Seekers choose in turn, most similar first, among candidates chosen fewer than `limit` times."""
    unit = embedding / np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-12)
    pools = ceil(len(candidates) / POOL)
    matches: dict[int, list[Match]] = {seeker: [] for seeker in seekers}
    for number in range(pools):
        pool = candidates[number::pools]
        directions, places = unit[pool], np.full(len(pool), limit)
        for seeker in seekers[number::pools]:
            similarity = np.where(places > 0, directions @ unit[seeker], -np.inf)
            for _ in range(min(PEERS, int(np.count_nonzero(places)))):
                best = similarity.argmax()
                matches[seeker].append((int(pool[best]), float(similarity[best])))
                similarity[best] = -np.inf
                places[best] -= 1
    return matches


def peer_matching(matches: list[Match], students: list[str]) -> Action:
    if not matches:
        return Action.plain(
            "Invite the student to a tutorial or the forum: no on-track peer is free tonight."
        )
    lead = "Offer a study group with on-track classmates who study in a similar way, if they agree"
    rows = tuple((students[peer], f"{similarity:.2f}") for peer, similarity in matches)
    listed = ", ".join(student for student, _ in rows)
    return Action(f"{lead}: {listed}.", f"{lead}.", ("Classmate", "Similarity"), rows)


AWAY_DAYS = 7
"""Study days without a login before the message speaks of an absence."""

WAYS_BACK = {
    "forum": "the forum",
    "content": "the study pages",
    "files": "the readings and files",
    "quiz": "the quizzes",
    "collaboration": "the group activities",
}


def reengagement(scores: Scores, deadlines: Deadlines, row: int) -> Action:
    activity, course = scores.measures.activity, scores.snapshot.course
    clicks = dict(zip(ACTIVITY_GROUPS, activity.by_group[row].tolist(), strict=True))
    used = sorted((group for group in clicks if clicks[group]), key=lambda group: -clicks[group])
    site = f"the {course.module} site"
    if np.isnan(activity.last_login[row]):
        lead = "Send the draft message, and check that the student can sign in: they have never logged in."
        opening = f"I haven't seen you on {site} yet. If you are having trouble signing in, I can help."
    else:
        last = spoken(course.date_of(int(activity.last_login[row])))
        idle = scores.snapshot.day - int(activity.last_login[row])
        lead = f"Send the draft message. Days since the last login ({last}): {idle}."
        opening = f"I wanted to see how you are getting on with {course.module}."
        if not activity.by_age[row, :AWAY_DAYS].any():
            opening = f"I haven't seen you on {site} since {last}, and wanted to ask how you are."
        if favourite := next((WAYS_BACK[group] for group in used if group in WAYS_BACK), None):
            opening += f" You have used {favourite} before, which could be a good place to pick up this week."

    upcoming = deadlines.upcoming(row)
    ahead = f" Your next piece of work is {upcoming}." if upcoming else ""
    message = (
        f"Hello,\n\n{opening}{ahead}\n\nIf anything is getting in the way, reply and we can make a plan."
    )
    total = sum(clicks.values())
    rows = tuple(
        (group.capitalize(), f"{clicks[group]:.0f}", f"{clicks[group] / total:.0%}") for group in used
    )
    mix = ", ".join(f"{group.lower()} {share}" for group, _, share in rows)
    text = f"{lead} Activity so far: {mix}." if rows else lead
    return Action(text, lead, ("Activity so far", "Clicks", "Share"), rows, message)


RECOMMENDED = 5
LEAST_SHARE = 0.05
"""A resource that fewer classmates use than this is not part of the course's current work."""


class ResourceRanking:
    """Resources by the share of on-track students who have `used` each. Menus are left out."""

    def __init__(self, scores: Scores, used: csr_array, when: str) -> None:
        self.activity = activity = scores.measures.activity
        self.share = popularity(used[on_track(scores)])
        self.who = "classmates" if scores.at_risk.all() else "on-track classmates"
        self.when = when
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


class Actions:
    """The actions of a cohort's `cases`, which are in priority order and indexed by row of `scores`."""

    def __init__(
        self, scores: Scores, cases: pd.DataFrame, opted_out: frozenset[str], peer_limit: int
    ) -> None:
        self.scores = scores
        self.interventions = cases.intervention.to_dict()
        self.students = scores.snapshot.students.id_student.tolist()
        self.deadlines = Deadlines(scores.snapshot)
        self.resources = ResourceRanking(
            scores, scores.measures.activity.recently_by_resource, "are using now"
        )
        self.marks = MarkComparison(scores, self.deadlines)

        suitable = ~scores.at_risk & ~scores.snapshot.students.id_student.isin(opted_out).to_numpy()
        suitable &= ~scores.observed.any(axis=1) & (scores.measures.activity.clicks_in(14) > 0)
        # Those whom staff will contact tonight choose first, in case peers run short.
        seekers = cases[cases.intervention == Intervention.PEERS].sort_values(
            "raised", ascending=False, kind="stable"
        )
        self.peers = match_peers(
            scores.embedding, seekers.index.tolist(), np.flatnonzero(suitable), peer_limit
        )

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
        return peer_matching(self.peers[row], self.students)
