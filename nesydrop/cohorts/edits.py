"""Some students of a snapshot, with events that did not happen."""

from dataclasses import replace

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import Clicks, Work, known_work, marking_delay


def edited(measures: Measures, rows: np.ndarray, work: Work, *added: Clicks) -> Measures:
    """Ascending `rows` with `work` in place of theirs and clicks `added`, against the cohort as it is.

    Both count students within `rows`.
    """
    snapshot = measures.snapshot
    clicks = joined(clicks_of(snapshot.clicks, rows, measures.size), *added)
    return Measures(
        replace(snapshot, students=snapshot.students.iloc[rows], clicks=clicks, work=work), measures
    )


def caught_up(measures: Measures, rows: np.ndarray) -> Work:
    """The work of `rows`, had they handed in tonight all that they have missed."""
    day = measures.snapshot.day
    return work_by(day, measures, rows, np.where(measures.coursework.missed[rows], day, np.nan))


def joined(*parts: Clicks) -> Clicks:
    columns = zip(*((part.student, part.resource, part.day, part.count) for part in parts), strict=True)
    return Clicks(*(np.concatenate(column, dtype=np.int32) for column in columns))


def clicks_of(clicks: Clicks, rows: np.ndarray, students: int) -> Clicks:
    """The entries of `rows`, with students renumbered by their place there."""
    place = np.full(students, -1, np.int32)
    place[rows] = np.arange(len(rows))
    renumbered = replace(clicks, student=place[clicks.student])
    return renumbered.take(np.flatnonzero(renumbered.student >= 0))


def work_by(day: int, tonight: Measures, rows: np.ndarray, submitted: np.ndarray) -> Work:
    """The work of `rows` on `day`, had they `submitted` on these days all that is not in yet (NaN: never).

    A mark that arrives meanwhile is the student's own average, or else the cohort's. Where nobody has a mark
    yet, none is made up.
    """
    snapshot, work = tonight.snapshot, tonight.snapshot.work
    averages = rowwise.mean(work.score)
    assumed = np.where(np.isnan(averages), rowwise.mean(averages[None]), averages)[rows, None]
    new = np.isnan(work.submitted[rows])
    submitted = np.where(new, submitted, work.submitted[rows])
    expected = submitted + marking_delay(snapshot.assessments, snapshot.settings)
    # Work that should have been marked by tonight, and was not, stays unmarked.
    to_come = np.isnan(work.score[rows]) & ~work.banked[rows] & (new | (expected > snapshot.day))
    foreseen = Work(
        submitted=submitted,
        score=np.where(to_come, assumed, work.score[rows]),
        marked=np.where(to_come, expected, work.marked[rows]),
        banked=work.banked[rows],
        active=np.where(new, submitted, work.active[rows]),
    )
    return known_work(foreseen, day, snapshot.assessments)
