"""Whether handing in work or becoming active ever counts against a student."""

from dataclasses import dataclass

import pandas as pd

from nesydrop.cohorts.snapshot import cut
from nesydrop.cohorts.timeline import build_timeline
from nesydrop.evaluation.split import Split
from nesydrop.explain.monotonicity import risk_rises, share_raised
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import score_snapshot
from nesydrop.progress import with_progress
from nesydrop.tables.dataset import Dataset

SHARE_LIMIT = 0.01


@dataclass(frozen=True)
class DeedCheck:
    name: str
    cases: int
    """Students and days to which the deed applies."""
    raised_of_all: float
    """The share of all students and days whose risk it raises noticeably."""
    raised_of_cases: float
    mean_change: float
    largest_rise: float

    @property
    def passes(self) -> bool:
        return self.raised_of_all < SHARE_LIMIT


def check_good_deeds(model: NeSyDrop, dataset: Dataset, split: Split) -> tuple[DeedCheck, ...]:
    """On every test cohort and day. A deed that applies to nobody is left out."""
    frames = []
    for course in with_progress(split.test, "Trying good deeds"):
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        snapshots = (cut(timeline, day) for day in split.days if day <= course.length)
        frames += [risk_rises(score_snapshot(model, one)) for one in snapshots if len(one.students)]
    rises = pd.concat(frames)
    shares = share_raised(rises)
    return tuple(
        DeedCheck(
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
