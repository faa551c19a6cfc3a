"""Whether there is anything new to learn, told without loading clicks or torch."""

import hashlib

from nesydrop.cohorts.snapshot import cut_other_enrolments
from nesydrop.settings import Settings
from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


def cohort_key(dataset: Dataset, course: Course, settings: CohortSettings) -> str:
    """Changes when anything changes that a finished cohort's examples are built from."""
    others = cut_other_enrolments(dataset.other_enrolments(course.name), course.length, settings.marking_days)
    rows = sorted(others.to_csv(index=False).splitlines())
    return _digest(repr(course), dataset.fingerprint(course.name), settings.model_dump_json(), *rows)


def training_key(dataset: Dataset, courses: tuple[Course, ...], settings: Settings) -> str:
    """Equal keys mean the same training data, outcomes and settings."""
    cohorts = (cohort_key(dataset, course, settings.cohorts) for course in courses)
    return _digest(settings.model.model_dump_json(), *cohorts)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
