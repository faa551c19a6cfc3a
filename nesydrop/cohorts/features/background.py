"""Features of who a student is, what else they have studied, and where the course stands."""

import numpy as np

from nesydrop.cohorts.measures import Feature, Measure, Measures

EDUCATION = (
    "No Formal quals",
    "Lower Than A Level",
    "A Level or Equivalent",
    "HE Qualification",
    "Post Graduate Qualification",
)
DEPRIVATION = tuple(f"{low}-{low + 10}%" for low in range(0, 100, 10))


def _level(column: str, *levels: str) -> Measure:
    return lambda m: m.level(column, levels)


def _results(*results: str) -> Measure:
    return lambda m: m.count_enrolments(np.isin(m.snapshot.other_enrolments.result, results))


def _earlier_withdrawals(m: Measures) -> np.ndarray:
    others = m.snapshot.other_enrolments
    return m.count_enrolments(np.isfinite(others.left) & (others.start_day < 0))


def _modules_alongside(m: Measures) -> np.ndarray:
    others = m.snapshot.other_enrolments
    return m.count_enrolments(np.isnan(others.left) & (others.end_day >= m.snapshot.day))


def _modules_left(m: Measures) -> np.ndarray:
    others = m.snapshot.other_enrolments
    return m.count_enrolments(np.isfinite(others.left) & (others.start_day >= 0))


def _progress(m: Measures) -> np.ndarray:
    return np.array(m.snapshot.day / m.snapshot.course.length)


# fmt: off
BACKGROUND = (
    Feature("gender", "protected", "level", "Gender", _level("gender", "F", "M")),
    Feature("disability", "protected", "level", "Disability", _level("disability", "N", "Y")),
    Feature("age_band", "protected", "level", "Age band", _level("age_band", "0-35", "35-55", "55<=")),
    Feature("imd_band", "protected", "level", "Deprivation band", _level("imd_band", *DEPRIVATION)),
    Feature("education", "background", "level", "Education on entry",
            _level("highest_education", *EDUCATION)),
    Feature("attempts", "background", "count", "Earlier attempts at this module",
            lambda m: m.column("num_of_prev_attempts")),
    Feature("credits", "background", "count", "Credits being studied", lambda m: m.column("studied_credits")),
    Feature("registration_day", "background", "days", "Day of registration, if before the start",
            lambda m: np.minimum(m.column("date_registration"), 0)),
    Feature("earlier_passes", "background", "count", "Modules passed before",
            _results("Pass", "Distinction")),
    Feature("earlier_distinctions", "background", "count", "Distinctions before", _results("Distinction")),
    Feature("earlier_fails", "background", "count", "Modules failed before", _results("Fail")),
    Feature("earlier_withdrawals", "background", "count", "Modules left before", _earlier_withdrawals),
    Feature("modules_alongside", "background", "count", "Other modules being studied", _modules_alongside),
    Feature("modules_left", "background", "count", "Other modules left this term", _modules_left),
    Feature("progress", "course", "share", "Share of the course elapsed", _progress),
    Feature("autumn_start", "course", "level", "Starts in the second half of the year",
            lambda m: np.array(m.snapshot.course.start.month > 6)),
)
# fmt: on
