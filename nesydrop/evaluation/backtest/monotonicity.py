"""The monotonicity check: whether handing in work or becoming active ever raises a student's risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.edits import caught_up
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.evaluation.backtest.split import Split
from nesydrop.explain.plans.what_if import WhatIf, extra_days, keep_pace, online_on
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import Scores, on_track, score_snapshot
from nesydrop.progress import with_progress
from nesydrop.tables.dataset import Dataset

NOTICEABLE = 0.01
DAYS = 14
SHARE_LIMIT = 0.01


def risk_rises(scores: Scores) -> pd.DataFrame:
    """The change in each student's risk from each edit, or NaN where they have no room for it.

    - `hand_in_missing_work`: all of it, tonight. A mark that is known at once is their own average.
    - `be_active_lately`: tonight's risk, had they been online on as many of the last 14 days as the median
      on-track student.
    - `become_active`: the risk after being as active as that for the next 14 days, against carrying on.
    """
    tonight, everyone = scores.measures, np.arange(scores.measures.size)
    day, missed = scores.snapshot.day, tonight.coursework.missed
    what_if = WhatIf(scores)
    handed_in = caught_up(tonight, everyone)
    after = what_if.risk(everyone, scores.snapshot.clicks.take(everyone[:0]), handed_in)
    future = keep_pace(scores, DAYS)
    later = WhatIf(score_snapshot(scores.model, future.snapshot))
    return pd.DataFrame(
        {
            "hand_in_missing_work": np.where(missed.any(axis=1), after - scores.risk, np.nan),
            "be_active_lately": _more_active(what_if, on_track(scores), min(DAYS, day + 1)),
            "become_active": _more_active(later, on_track(scores), future.snapshot.day - day),
        },
        index=scores.snapshot.students.id_student,
    )


def share_raised(rises: pd.DataFrame) -> pd.DataFrame:
    """For each edit, the share whose risk rises noticeably: of everyone, and of those with room for it."""
    raised = (rises > NOTICEABLE).sum()
    return pd.DataFrame({"of_all": raised / len(rises), "of_those_with_room": raised / rises.count()})


def _more_active(what_if: WhatIf, classmates: np.ndarray, days: int) -> np.ndarray:
    """The change in risk from topping up the snapshot's last `days`."""
    measures = what_if.scores.measures
    snapshot, size = measures.snapshot, measures.size
    recent = snapshot.clicks.take(
        (snapshot.day - days < snapshot.clicks.day) & (snapshot.clicks.day <= snapshot.day)
    )
    window = np.arange(snapshot.day - days, snapshot.day) + 1
    online = online_on(recent, size, window)
    extra = extra_days(online, np.full(size, int(np.median(online[classmates].sum(axis=1)))), window, recent)
    change = what_if.risk(np.arange(size), extra, snapshot.work) - what_if.scores.risk
    return np.where(np.bincount(extra.student, minlength=size) > 0, change, np.nan)


@dataclass(frozen=True)
class MonotonicityCheck:
    name: str
    cases: int
    """Students and days to which the edit applies."""
    raised_of_all: float
    """The share of all students and days whose risk it raises noticeably."""
    raised_of_cases: float
    mean_change: float
    largest_rise: float

    @property
    def passes(self) -> bool:
        return self.raised_of_all < SHARE_LIMIT


def check_monotonicity(model: NeSyDrop, dataset: Dataset, split: Split) -> tuple[MonotonicityCheck, ...]:
    """On every test cohort and day. A edit that applies to nobody is left out."""
    frames = []
    for course in with_progress(split.test, "Checking monotonicity"):
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        snapshots = (cut(timeline, day) for day in split.days if day <= course.length)
        frames += [risk_rises(score_snapshot(model, one)) for one in snapshots if len(one.students)]
    rises = pd.concat(frames)
    shares = share_raised(rises)
    return tuple(
        MonotonicityCheck(
            name=str(name),
            cases=int(changes.count()),
            raised_of_all=float(shares.of_all[name]),
            raised_of_cases=float(shares.of_those_with_room[name]),
            mean_change=float(changes.mean()),
            largest_rise=float(changes.max()),
        )
        for name, changes in rises.items()
        if changes.count()
    )
