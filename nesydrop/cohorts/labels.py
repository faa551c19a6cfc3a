"""Labels: which outcomes are known, and so which cohorts and people may be learned from."""

import hashlib
from collections.abc import Iterable
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd

from nesydrop.cache import content_hash
from nesydrop.cohorts.enrolments import OtherEnrolments
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

DROPOUT = {"Fail": 1.0, "Withdrawn": 1.0, "Pass": 0.0, "Distinction": 0.0}
NEARLY_ALL = 0.95
RESULTS_WAIT_DAYS = 60
"""How long after a term's end it waits for its slowest module's results."""


def dropout(students: pd.DataFrame) -> np.ndarray:
    """1 for a fail or withdrawal, 0 for a pass, and NaN for a blank, which is never a label."""
    return students.final_result.astype(object).map(DROPOUT).to_numpy(float)


def results_are_in(students: pd.DataFrame) -> bool:
    """Judged on those who stayed, because withdrawals arrive at once and results weeks later."""
    stayed = students[students.final_result != "Withdrawn"]
    return bool(stayed.final_result.notna().mean() >= NEARLY_ALL)


def finished_courses(dataset: Dataset, as_of: date) -> tuple[Course, ...]:
    """The cohorts to train on. A term's modules come in together, so that a term causes one retraining."""
    finished: list[Course] = []
    in_order = sorted(dataset.courses, key=lambda course: course.presentation)
    for _, modules in groupby(in_order, key=lambda course: course.presentation):
        term = list(modules)
        days_since_end = (as_of - max(course.end for course in term)).days
        if days_since_end >= 0:
            ready = [course for course in term if results_are_in(dataset.students(course.name))]
            if len(ready) == len(term) or days_since_end >= RESULTS_WAIT_DAYS:
                finished += ready
    return tuple(sorted(finished))


def training_fault(dataset: Dataset, course: Course, day: int) -> str | None:
    """Why a finished cohort cannot be learned from on `day`, if so.

    A log with a hole would teach that silence is harmless. Where there is no log, activity is left blank.
    """
    return dataset.feed_fault(course.name, day) if dataset.entry(course.name).clicks else None


def cohort_key(dataset: Dataset, course: Course, settings: CohortSettings) -> str:
    """A hash of all that a finished cohort's examples are built from. It loads no clicks."""
    others = OtherEnrolments.of(dataset.other_enrolments(course.name))
    rows = [
        column.tolist() for column in vars(others.known_on(course.length, settings.marking_days)).values()
    ]
    return content_hash(course, dataset.fingerprint(course.name), settings, rows)


def holdout_hash(id_students: Iterable[str]) -> np.ndarray:
    """A fixed number in [0, 1) for each person. Those under `holdout_share` are in no model's loss."""
    digests = b"".join(hashlib.blake2b(person.encode(), digest_size=4).digest() for person in id_students)
    return np.frombuffer(digests, ">u4") / 2**32
