"""The two queues: who has gone silent and gets a check-in, and the order in which tutors contact the rest.

The students at the highest risk have mostly left already. So the tutors' queue is ordered by the risk times
the chance that the student is still there to be helped.
"""

import numpy as np

from nesydrop.cohorts.short_range import HORIZON_DAYS
from nesydrop.explain.wording import percent
from nesydrop.model.scoring import Scores

SILENT_DAYS = 21
"""From so many study days without a sign of life, most students at risk are gone a fortnight later."""
SILENT_SHARE = 1 / 6
"""A short course cannot wait that long: its limit is this share of its length."""
NOT_STARTED_DAYS = 7
"""The limit for a student who has never been seen, and the least for anyone."""
HALF_LIFE_DAYS = 7
"""For a model that does not forecast who stays: each such spell of silence halves a student's priority."""


def days_silent(scores: Scores) -> np.ndarray:
    """Study days since each student's last click or hand-in, or since they joined. NaN without a log."""
    return scores.measures.activity.silent_days


def silent(scores: Scores) -> np.ndarray:
    """Whether each student has gone silent or never started. Those at risk make the check-in queue."""
    limit = np.clip(SILENT_SHARE * scores.snapshot.course.length, NOT_STARTED_DAYS, SILENT_DAYS)
    never_seen = np.isnan(scores.measures.activity.last_active)
    return days_silent(scores) >= np.where(never_seen, NOT_STARTED_DAYS, limit)


def priority_score(scores: Scores) -> np.ndarray:
    """The order of the tutors' queue, highest first. NaN for a student who is not at risk, or is silent."""
    by_silence = 0.5 ** (np.nan_to_num(days_silent(scores)) / HALF_LIFE_DAYS)
    reachable = np.where(np.isnan(scores.still_there), by_silence, scores.still_there)
    return np.where(scores.at_risk & ~silent(scores), scores.risk * reachable, np.nan)


def priority_sentence(scores: Scores, row: int) -> str:
    """What decides this student's place in the tutors' queue."""
    risk, there = scores.risk[row], scores.still_there[row]
    if np.isnan(there):
        return "Their place in the queue follows their risk, and falls the longer they have been away."
    figures = (
        ("", "")
        if scores.model.starter
        else (f" ({percent(risk, scores.model.preset.at_risk)})", f" ({percent(there, 1)})")
    )
    return (
        f"Their place in the queue is their risk{figures[0]} times the chance that they are still "
        f"studying in {HORIZON_DAYS} days{figures[1]}, so those who can still be reached come first."
    )
