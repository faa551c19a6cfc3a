"""Features of the work a student has handed in, and its marks."""

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.measures import Feature, Measure, Measures
from nesydrop.cohorts.snapshot import COMPUTER_MARKED


def _submission_rate(m: Measures) -> np.ndarray:
    work = m.coursework
    return rowwise.ratio((work.submitted & work.due).sum(axis=1), work.due.sum(axis=1))


def _missed_weight(m: Measures) -> np.ndarray:
    work = m.coursework
    return rowwise.ratio(work.missed @ work.weight, work.due @ work.weight)


def _weight_due(m: Measures) -> np.ndarray:
    """Without deadlines, 0 would say that the course has hardly begun."""
    work = m.coursework
    return np.where(work.has_deadlines, work.class_due @ work.weight, np.nan)


def _behind(m: Measures) -> np.ndarray:
    work = m.coursework
    return ~work.submitted * work.handed_in_share * work.expected


def _behind_on_weight(m: Measures) -> np.ndarray:
    work = m.coursework
    return rowwise.ratio(_behind(m) @ work.weight, work.handed_in_share @ work.weight + 0.02)


def _ahead(m: Measures) -> np.ndarray:
    work = m.coursework
    return work.submitted @ ((1 - work.handed_in_share) * ~work.practice)


def _class_deadlines(m: Measures) -> np.ndarray:
    return np.where(m.coursework.practice, np.nan, m.coursework.class_deadline)


def _days_to_deadline(m: Measures) -> np.ndarray:
    ahead = _class_deadlines(m) - m.snapshot.day
    return np.minimum(rowwise.lowest(np.where(ahead >= 0, ahead, np.nan)[None]), 60)


def _days_since_deadline(m: Measures) -> np.ndarray:
    past = m.snapshot.day - _class_deadlines(m)
    return np.minimum(rowwise.lowest(np.where(past >= 0, past, np.nan)[None]), 60)


def _standard_score(*, computer_marked: bool) -> Measure:
    def measure(m: Measures) -> np.ndarray:
        work = m.coursework
        return rowwise.mean(work.standard_score[:, (work.kind == COMPUTER_MARKED) == computer_marked])

    return measure


# fmt: off
_WEIGHTED_SCORE = Feature("weighted_score", "marks", "mark", "Weighted mark, with missed work as 0",
                          lambda m: rowwise.mean(m.coursework.earned, m.coursework.weight))
_MEAN_MARK = Feature("mean_mark", "marks", "mark", "Average mark", lambda m: rowwise.mean(m.coursework.score))
ATTAINMENT = (
    Feature("submissions", "work", "count", "Assignments handed in",
            lambda m: m.coursework.submitted[:, ~m.coursework.practice].sum(axis=1),
            lambda m: m.coursework.waived @ m.coursework.handed_in_share),
    Feature("missed", "work", "count", "Assignments missed", lambda m: m.coursework.missed.sum(axis=1)),
    Feature("submission_rate", "work", "share", "Share of the work due that is handed in", _submission_rate),
    Feature("missed_weight", "work", "share", "Share of the marks due that was missed", _missed_weight),
    Feature("missed_latest", "work", "level", "Missed the latest assignment",
            lambda m: m.coursework.missed_latest),
    Feature("behind", "work", "count", "Assignments behind classmates", lambda m: _behind(m).sum(axis=1)),
    Feature("behind_on_weight", "work", "share", "Share of classmates' work not handed in",
            _behind_on_weight),
    Feature("ahead", "work", "count", "Assignments ahead of classmates", _ahead),
    Feature("banked", "work", "count", "Results carried over", lambda m: m.snapshot.work.banked.sum(axis=1)),
    Feature("lateness", "work", "days", "Days late, on average",
            lambda m: rowwise.mean(m.coursework.lateness)),
    Feature("relative_lateness", "work", "days", "Days later than classmates, on average",
            lambda m: rowwise.mean(m.coursework.relative_lateness)),
    Feature("last_lateness", "work", "days", "Days later than classmates, last time",
            lambda m: rowwise.last(m.coursework.relative_lateness)),
    Feature("late_share", "work", "share", "Share of work handed in late",
            lambda m: rowwise.mean(np.sign(m.coursework.lateness).clip(0))),
    _WEIGHTED_SCORE,
    _WEIGHTED_SCORE.percentile(),
    _MEAN_MARK,
    _MEAN_MARK.percentile(),
    Feature("marks", "marks", "count", "Marks received",
            lambda m: (~np.isnan(m.coursework.score)).sum(axis=1),
            lambda m: m.coursework.waived @ m.coursework.marked_share),
    Feature("last_mark", "marks", "mark", "Latest mark", lambda m: rowwise.last(m.coursework.marks_in_order)),
    Feature("lowest_mark", "marks", "mark", "Lowest mark", lambda m: rowwise.lowest(m.coursework.score)),
    Feature("mark_slope", "marks", "mark", "Change in marks from one assignment to the next",
            lambda m: rowwise.slope(m.coursework.marks_in_order)),
    # Slopes of two or three marks are wild, and would hide the few points that decide `score_declining`.
    Feature("mark_fall", "marks", "level", "How clearly marks are falling",
            lambda m: -np.tanh((rowwise.slope(m.coursework.marks_in_order) + 3) / 4)),
    Feature("standard_mark", "marks", "deviations", "Weighted mark against the cohort",
            lambda m: rowwise.mean(m.coursework.standard_score, m.coursework.weight)),
    Feature("last_standard_mark", "marks", "deviations", "Latest mark against the cohort",
            lambda m: rowwise.last(m.coursework.standard_score)),
    Feature("tutor_mark", "marks", "deviations", "Tutor-marked work against the cohort",
            _standard_score(computer_marked=False)),
    Feature("computer_mark", "marks", "deviations", "Computer-marked work against the cohort",
            _standard_score(computer_marked=True)),
    Feature("weight_due", "course", "share", "Share of the coursework due so far", _weight_due),
    Feature("days_to_deadline", "course", "days", "Days to the next deadline", _days_to_deadline),
    Feature("days_since_deadline", "course", "days", "Days since the last deadline", _days_since_deadline),
)
ATTAINMENT_FOR_ATOMS = (
    Feature("submitted_share", "work", "share", "Share of all assessments handed in, exams included",
            lambda m: rowwise.mean(m.coursework.submitted.astype(float))),
)
# fmt: on
