"""What-ifs: the status quo, in which everyone keeps their pace, and scores with events added."""

from dataclasses import dataclass, replace

import numpy as np

from nesydrop.cohorts.edits import edited, joined, work_by
from nesydrop.cohorts.graph import TARGETS, compact_graph
from nesydrop.cohorts.snapshot import Clicks, Snapshot, Work
from nesydrop.explain.situation import AWAY_DAYS, LATELY
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores

GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class StatusQuo:
    open_days: np.ndarray
    """The coming days of the course on which the campus is open."""
    clicks: Clicks
    """Those of the coming days alone."""
    submitted: np.ndarray
    """Students by assessments: the day of each submission in the coming days, else NaN."""
    snapshot: Snapshot
    """At the end of the last day."""


def keep_pace(scores: Scores, days: int) -> StatusQuo:
    """For `days`, or as many as the course has left, everyone repeats their latest study days.

    They meet the coming deadlines if they have been seen lately and did not miss the latest. But a student at
    risk who is away stays away.
    """
    tonight, snapshot = scores.measures, scores.snapshot
    activity, work = tonight.activity, tonight.coursework
    until = min(snapshot.day + days, snapshot.course.length)
    open_days = np.setdiff1d(np.arange(snapshot.day + 1, until + 1), snapshot.closed)
    stopped = (activity.silent_days >= LATELY) | (scores.at_risk & (activity.silent_days >= AWAY_DAYS))
    repeated = np.flatnonzero((activity.age < len(open_days)) & ~stopped[snapshot.clicks.student])
    clicks = replace(snapshot.clicks.take(repeated), day=open_days[::-1][activity.age[repeated]])

    day = np.maximum(work.deadline, snapshot.day + 1)
    keeping_up = ~stopped & (work.missed_latest != 1)
    submitted = np.where(keeping_up[:, None] & ~work.submitted & ~work.due & (day <= until), day, np.nan)
    handed_in = work_by(until, tonight, np.arange(tonight.size), submitted)
    later = replace(snapshot, day=until, clicks=joined(snapshot.clicks, clicks), work=handed_in)
    return StatusQuo(open_days, clicks, submitted, later)


def online_on(clicks: Clicks, students: int, days: np.ndarray) -> np.ndarray:
    """Students by ascending `days`, among which are those of all the `clicks`."""
    online = np.zeros((students, len(days)), bool)
    online[clicks.student, np.searchsorted(days, clicks.day)] = True
    return online


def extra_days(online: np.ndarray, aims: np.ndarray, days: np.ndarray, cohort: Clicks) -> Clicks:
    """The clicks that bring each row of `online` up to its aim, on evenly spread `days`.

    Each added day is a copy of a day of middling length that somebody in `cohort` had.
    """
    parts = [cohort.take(np.arange(0))]
    if not len(cohort.day):
        return parts[0]
    _, visit = np.unique(cohort.day.astype(np.int64) * 2**32 + cohort.student, return_inverse=True)
    by_length = np.argsort(np.bincount(visit, cohort.count), kind="stable")
    copied = by_length[(np.linspace(0.45, 0.55, len(days)) * len(by_length)).astype(int)]
    wanted = aims - online.sum(axis=1)
    for column in _spread_out(len(days)):
        students = np.flatnonzero((wanted > 0) & ~online[:, column])
        wanted[students] -= 1
        entries = np.flatnonzero(visit == copied[column])
        copies = cohort.take(np.tile(entries, len(students)))
        day = np.full(len(copies.day), days[column])
        parts.append(replace(copies, student=students.repeat(len(entries)), day=day))
    return joined(*parts)


def _spread_out(count: int) -> np.ndarray:
    """The numbers below `count`, in an order whose every beginning is about evenly spread."""
    return (np.arange(1, count + 1) * GOLDEN % 1).argsort().argsort()


class WhatIf:
    """Each edited student is scored as if they alone had changed, so edits never affect each other."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._frozen = FrozenCohort(scores.model, scores.graph)

    def risk(self, rows: np.ndarray, clicks: Clicks, work: Work) -> np.ndarray:
        """Of ascending `rows`, with `clicks` added and `work` in place of theirs. Both index `rows`."""
        preset = self.scores.model.preset
        relations = tuple(name for name in preset.relations if TARGETS[name] != "student")
        graph = compact_graph(edited(self.scores.measures, rows, work, clicks), preset.recipe, relations)
        return self._frozen.risk_if(rows, graph)
