"""The as-of cut: the only way from a cohort's tables to its features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.timeline import COMPUTER_MARKED, EXAM, Clicks, Timeline, Work


@dataclass(frozen=True)
class Snapshot(Timeline):
    """What was known of a cohort at the end of `day`. It holds only resources that someone has opened."""

    day: int
    """Never past the course's last day."""


def cut(timeline: Timeline, day: int, *, keep_leavers: bool = False, keep_ticks: bool = False) -> Snapshot:
    """Keep what was known by the end of `day`, of the students enrolled then.

    The paper's protocol also keeps those who had already left, and takes completion ticks for marks.
    """
    everyone = timeline.students
    left = (everyone.date_unregistration <= day).to_numpy()
    kept = ~(everyone.date_registration > day).to_numpy() & (keep_leavers | ~left)
    students = everyone.assign(date_unregistration=everyone.date_unregistration.where(left))
    students = students[kept].drop(columns="final_result", errors="ignore").reset_index(drop=True)

    clicks = timeline.clicks
    clicks = clicks.take(np.flatnonzero((clicks.day <= day) & (clicks.count > 0) & kept[clicks.student]))
    opened = np.bincount(clicks.resource, minlength=len(timeline.resources)) > 0
    return Snapshot(
        course=timeline.course,
        settings=timeline.settings,
        students=students,
        resources=timeline.resources[opened].reset_index(drop=True),
        assessments=timeline.assessments,
        clicks=Clicks(
            _renumbered(kept)[clicks.student], _renumbered(opened)[clicks.resource], clicks.day, clicks.count
        ),
        work=_cut_work(timeline.work, kept, day, graded=keep_ticks | ~_ticked(timeline.assessments)),
        other_enrolments=cut_other_enrolments(timeline.other_enrolments, day, timeline.settings.marking_days),
        day=min(day, timeline.course.length),
    )


def cut_other_enrolments(enrolments: pd.DataFrame, day: int, marking_days: int) -> pd.DataFrame:
    """Enrolments that had begun by `day`. A result is known `marking_days` after its course ends."""
    begun = enrolments[(enrolments.start_day <= day) & ~(enrolments.date_registration > day)]
    return begun.assign(
        date_unregistration=begun.date_unregistration.where(begun.date_unregistration <= day),
        final_result=begun.final_result.where(begun.end_day + marking_days <= day),
    )


def _renumbered(kept: np.ndarray) -> np.ndarray:
    return np.cumsum(kept, dtype=np.int32) - 1


def _ticked(assessments: pd.DataFrame) -> np.ndarray:
    """Tutor-marked work without weight, where other coursework has some. Its "marks" are often 1 or 100."""
    coursework = assessments[assessments.assessment_type != EXAM]
    weightless = (assessments.weight == 0) & ~assessments.assessment_type.isin([COMPUTER_MARKED, EXAM])
    return weightless.to_numpy(bool) & (coursework.weight > 0).any()


def _cut_work(work: Work, students: np.ndarray, day: int, graded: np.ndarray) -> Work:
    submitted = work.submitted[students] <= day
    marked = submitted & graded & (work.marked[students] <= day) & ~np.isnan(work.score[students])
    return Work(
        submitted=np.where(submitted, work.submitted[students], np.nan),
        score=np.where(marked, work.score[students], np.nan),
        marked=np.where(marked, work.marked[students], np.nan),
        banked=work.banked[students] & submitted,
    )
