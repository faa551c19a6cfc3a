"""Click rows, kept on disk by cohort until they are summed by student, resource and day."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course
from nesydrop.tables.validate.findings import over_limit

COLUMNS = ["id_student", "id_site", "date", "sum_click"]
"""`id_student` and `id_site` are positions within the cohort."""
_FEWEST_IN_DAY, _FEWEST_OF_STUDENT = 12, 40


@dataclass(frozen=True)
class Doubling:
    """The days and students whose every row is repeated. Some repeats are usual: 7% of OULAD's rows."""

    days: list[int]
    students: int


class ClickSpill:
    """The click rows of every cohort of a drop."""

    def __init__(self, scratch: Path, courses: list[Course], max_rows: int) -> None:
        self._scratch, self._courses, self._max_rows = scratch, courses, max_rows
        self._rows: Counter[int] = Counter()
        self.strays: Counter[tuple[int, int]] = Counter()
        """Rows set aside, by cohort and day."""
        self.doubled: dict[int, Doubling] = {}
        """By cohort, once it has been summed."""

    def add(self, rows: pd.DataFrame, stays: np.ndarray) -> None:
        if not stays.all():
            self.strays.update(
                rows.loc[~stays, ["cohort", "date"]].dropna().astype(int).value_counts().to_dict()
            )
        kept = np.flatnonzero(stays & (rows.sum_click > 0).to_numpy())
        cohorts = rows.cohort.to_numpy()[kept]
        kept = kept[np.argsort(cohorts.astype(np.min_scalar_type(len(self._courses))), kind="stable")]
        values = np.column_stack([rows[name].to_numpy()[kept].astype(np.int32) for name in COLUMNS])
        for cohort, chunk in enumerate(np.split(values, np.cumsum(np.bincount(cohorts))[:-1])):
            self._rows[cohort] += len(chunk)
            if self._rows[cohort] > self._max_rows:
                what = f"The number of click rows in {self._courses[cohort].name}"
                raise over_limit(what, self._max_rows, "max_cohort_click_rows")
            if len(chunk):
                with self._path(cohort).open("ab") as file:
                    chunk.tofile(file)

    def summed(
        self, cohort: int, on_days: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> list[np.ndarray]:
        """The COLUMNS of one row for each student, resource and day, in that order."""
        rows = np.fromfile(self._path(cohort), np.int32) if self._rows[cohort] else np.empty(0, np.int32)
        self._path(cohort).unlink(missing_ok=True)
        rows = rows.reshape(-1, 4)
        if on_days:
            rows = rows[on_days(rows[:, 2])]
        student, site, day, count = columns = sorted_rows(list(rows.T))
        if not len(rows):
            return columns
        opens_key = _differs(student) | _differs(site) | _differs(day)
        opens_value = opens_key | _differs(count)
        is_single = opens_value & np.append(opens_value[1:], True)
        repeated_days = _wholly_repeated(day, opens_value, is_single, _FEWEST_IN_DAY)
        students = _wholly_repeated(student, opens_value, is_single, _FEWEST_OF_STUDENT)
        if repeated_days or students:
            self.doubled[cohort] = Doubling(repeated_days, len(students))
        first = np.flatnonzero(opens_key)
        sums = np.diff(np.cumsum(count, dtype=np.int64)[np.append(first[1:], len(count)) - 1], prepend=0)
        return [
            student[first],
            site[first],
            day[first],
            sums.clip(max=np.iinfo(np.int32).max).astype(np.int32),
        ]

    def _path(self, cohort: int) -> Path:
        return self._scratch / f"clicks-{cohort}"


def sorted_rows(columns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Rows packed into one number sort ten times faster than by lexsort. They fit unless days are absurd."""
    columns = [np.ascontiguousarray(column) for column in columns]
    lows = [int(column.min(initial=0)) for column in columns]
    bits = [
        (int(column.max(initial=0)) - low).bit_length() for column, low in zip(columns, lows, strict=True)
    ]
    if sum(bits) > 63:
        order = np.lexsort(columns[::-1])
        return [column[order] for column in columns]
    packed = np.zeros(len(columns[0]), np.int64)
    for column, low, width in zip(columns, lows, bits, strict=True):
        packed <<= width
        packed += column
        packed -= low
    packed.sort()
    return [
        (((packed >> (sum(bits) - end)) & ((1 << width) - 1)) + low).astype(np.int32)
        for low, width, end in zip(lows, bits, accumulate(bits), strict=True)
    ]


def _differs(values: np.ndarray) -> np.ndarray:
    """From the value before."""
    return np.append(True, values[1:] != values[:-1])


def _wholly_repeated(
    groups: np.ndarray, is_first: np.ndarray, is_single: np.ndarray, fewest: int
) -> list[int]:
    """A log of single clicks repeats rows too, but not all by a multiple of one number, as copying does."""
    codes, values = pd.factorize(groups)
    distinct, single = (np.bincount(codes[rows], minlength=len(values)) for rows in (is_first, is_single))
    if not (is_suspect := (distinct >= fewest) & (single == 0)).any():
        return []
    firsts, copies = np.flatnonzero(is_first), np.zeros(len(values), int)
    np.gcd.at(copies, codes[firsts], np.diff(firsts, append=len(groups)))
    return sorted(values[is_suspect & (copies > 1)].tolist())
