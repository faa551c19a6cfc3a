"""Whether the model ever holds good work against a student."""

import numpy as np
import pandas as pd

from nesydrop.cohorts.edits import caught_up, clicks_of
from nesydrop.explain.carrying_on import carry_on
from nesydrop.explain.extra_activity import ExtraActivity
from nesydrop.explain.on_track import on_track
from nesydrop.explain.what_if import WhatIf
from nesydrop.model.scoring import Scores, score_snapshot

NOTICEABLE = 0.01
DAYS = 14


def risk_rises(scores: Scores) -> pd.DataFrame:
    """The change in each student's risk from each good deed, or NaN where they have no room for it.

    - `hand_in_missing_work`: all of it, tonight. A mark that is known at once is their own average.
    - `be_active_lately`: tonight's risk, had they been as active as the median on-track student for 14 days.
    - `become_active`: the risk after being as active as that for the next 14 days, against carrying on.
    """
    tonight, everyone = scores.measures, np.arange(scores.measures.size)
    day, missed = scores.snapshot.day, tonight.coursework.missed
    what_if = WhatIf(scores)
    handed_in = caught_up(tonight, everyone)
    after = what_if.risk(everyone, scores.snapshot.clicks.take(everyone[:0]), handed_in)
    future = carry_on(tonight, DAYS)
    later = WhatIf(score_snapshot(scores.model, future.snapshot))
    return pd.DataFrame(
        {
            "hand_in_missing_work": np.where(missed.any(axis=1), after - scores.risk, np.nan),
            "be_active_lately": _more_active(what_if, on_track(scores), min(DAYS, day + 1)),
            "become_active": _more_active(later, on_track(scores), future.days),
        },
        index=scores.snapshot.students.id_student,
    )


def share_raised(rises: pd.DataFrame) -> pd.DataFrame:
    """For each deed, the share whose risk rises noticeably: of everyone, and of those with room for it."""
    raised = (rises > NOTICEABLE).sum()
    return pd.DataFrame({"of_all": raised / len(rises), "of_those_with_room": raised / rises.count()})


def _more_active(what_if: WhatIf, classmates: np.ndarray, days: int) -> np.ndarray:
    """The change in risk from topping up the snapshot's last `days`."""
    measures = what_if.scores.measures
    snapshot, size = measures.snapshot, measures.size
    recent = snapshot.clicks.take(
        (snapshot.day - days < snapshot.clicks.day) & (snapshot.clicks.day <= snapshot.day)
    )
    activity = ExtraActivity(measures, clicks_of(recent, classmates, size), len(classmates), days)
    extra = activity.clicks(activity.pace(recent, size), activity.classmates.percentile(50))
    change = what_if.risk(np.arange(size), extra, snapshot.work) - what_if.scores.risk
    return np.where(np.bincount(extra.student, minlength=size) > 0, change, np.nan)
