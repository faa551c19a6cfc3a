"""Suspect assessments: those whose deadline cannot be right, and those that almost nobody hands in.

Nobody has missed either kind. Validation names them, and the features pass over them.
"""

from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course

EXAM = "Exam"
EARLIEST_DEADLINE, LATEST_AFTER_END = -14, 60
FEWEST_OWING = 5
"""With fewer students, nobody handing in proves nothing about the assessment."""
LEAST_SHARE, LEAST_SHARE_UNWEIGHTED = 0.15, 1 / 3
"""In OULAD, over half hand in every unweighted piece within five days, and over 40% every weighted one."""


def misdated(deadlines: np.ndarray, course: Course) -> np.ndarray:
    """Well outside the course, as when a copied course keeps last year's dates."""
    return (deadlines < EARLIEST_DEADLINE) | (deadlines > course.length + LATEST_AFTER_END)


def neglected(handed_in: np.ndarray, owing: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each assessment, whether too few have handed it in of the students whose deadline has come.

    That is a practice quiz, a deadline moved without a record, or submissions that have yet to arrive.
    """
    return (owing >= FEWEST_OWING) & (
        handed_in < owing * np.where(weight > 0, LEAST_SHARE, LEAST_SHARE_UNWEIGHTED)
    )


def suspect_assessments(
    course: Course, assessments: pd.DataFrame, students: pd.DataFrame, submissions: pd.DataFrame, day: int
) -> dict[str, str]:
    """Why each is suspect on `day`, by id_assessment. `students` has one row each, with its registration."""
    deadline, ids = assessments.date.to_numpy(float), assessments.id_assessment.tolist()
    stayed = ~(students.date_unregistration.to_numpy(float) <= day)
    joined = np.sort(np.nan_to_num(students.date_registration.to_numpy(float)[stayed], nan=-np.inf))
    owing = np.where(deadline <= day, np.searchsorted(joined, deadline), 0)
    enrolled = set(compress(students.id_student.tolist(), stayed))
    attempts = zip(submissions.id_assessment.tolist(), submissions.id_student.tolist(), strict=True)
    known = set(compress(attempts, ~(submissions.date_submitted.to_numpy(float) > day)))
    counts = Counter(item for item, student in known if student in enrolled)
    handed_in = np.array([counts[item] for item in ids], int)
    wrong = misdated(deadline, course)
    is_set = (assessments.assessment_type.to_numpy() != EXAM) & ~assessments.optional.to_numpy(bool)
    reasons = {}
    for at in np.flatnonzero(
        is_set & (wrong | neglected(handed_in, owing, assessments.weight.to_numpy(float)))
    ):
        due = course.date_of(int(deadline[at]))
        reasons[ids[at]] = (
            f"its deadline is outside the course, which runs from {course.start} to {course.end}"
            if wrong[at]
            else f"it was due on {due}, and {handed_in[at]:,} of {owing[at]:,} students have handed it in"
        )
    return reasons
