"""What-ifs: the status quo, in which everyone keeps their pace, and scores with events added."""

from dataclasses import dataclass, replace

import numpy as np

from nesydrop.cohorts.edits import edited, joined, work_by
from nesydrop.cohorts.graph import TARGETS, compact_graph
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import Clicks, Snapshot, Work
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores

STILL_ACTIVE_DAYS = 14


@dataclass(frozen=True)
class StatusQuo:
    days: int
    clicks: Clicks
    """Those of the coming days alone."""
    submitted: np.ndarray
    """Students by assessments: the day of each submission in the coming days, else NaN."""
    snapshot: Snapshot
    """At the end of the last day."""


def keep_pace(tonight: Measures, days: int) -> StatusQuo:
    """Everyone repeats their last `days` study days, or as many as the course has left."""
    snapshot, activity = tonight.snapshot, tonight.activity
    days = min(days, snapshot.course.length - snapshot.day)
    until = snapshot.day + days
    clicks = replace(snapshot.clicks, day=until - activity.age).take(np.flatnonzero(activity.age < days))
    submitted = _submissions(tonight, until)
    work = work_by(until, tonight, np.arange(tonight.size), submitted)
    later = replace(snapshot, day=until, clicks=joined(snapshot.clicks, clicks), work=work)
    return StatusQuo(days, clicks, submitted, later)


def _submissions(tonight: Measures, until: int) -> np.ndarray:
    """Those who have logged in lately, and handed in the latest work due (if any), meet the coming deadlines.

    Work that is only just past its deadline, and not yet missed, comes in tomorrow.
    """
    work = tonight.coursework
    keeping_up = (tonight.activity.active_days_in(STILL_ACTIVE_DAYS) > 0) & (work.missed_latest != 1)
    day = np.maximum(work.deadline, tonight.snapshot.day + 1)
    return np.where(keeping_up[:, None] & ~work.submitted & ~work.due & (day <= until), day, np.nan)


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
