"""Click rows, sorted into a file for each cohort as they come, so that memory never holds them all."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course
from nesydrop.tables.finding import over_limit

COLUMNS = ["id_student", "id_site", "date", "sum_click"]
_FEWEST_IN_DAY, _FEWEST_OF_STUDENT = 12, 40


@dataclass(frozen=True)
class Doubling:
    """Rows may repeat (7% of OULAD's do), but not every single row of a day or of a student."""

    days: list[int]
    students: int


class ClickSpill:
    def __init__(self, scratch: Path, courses: list[Course], max_rows: int) -> None:
        self._scratch, self._courses, self._max_rows = scratch, courses, max_rows
        self._rows: Counter[int] = Counter()
        self.strays: Counter[tuple[int, int]] = Counter()
        """Rows set aside, by cohort and day."""
        self.doubled: dict[int, Doubling] = {}
        """By cohort, once it has been summed."""

    def add(self, rows: pd.DataFrame, stays: np.ndarray) -> None:
        """`id_student` and `id_site` are positions within the cohort."""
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

    def summed(self, cohort: int) -> pd.DataFrame:
        """One row for each student, resource and day, in that order. A cohort can be taken once."""
        if not self._rows[cohort]:
            return pd.DataFrame(np.empty((0, 4), np.int32), columns=COLUMNS)
        rows = np.fromfile(self._path(cohort), np.int32).reshape(-1, 4)
        self._path(cohort).unlink()
        rows = rows[_order(rows)]
        opens_key = np.append(True, (rows[1:, :3] != rows[:-1, :3]).any(axis=1))
        opens_value = opens_key | np.append(True, rows[1:, 3] != rows[:-1, 3])
        is_single = opens_value & np.append(opens_value[1:], True)
        days = _wholly_repeated(rows[:, 2], opens_value, is_single, _FEWEST_IN_DAY)
        students = _wholly_repeated(rows[:, 0], opens_value, is_single, _FEWEST_OF_STUDENT)
        if days or students:
            self.doubled[cohort] = Doubling(days, len(students))
        sums = np.add.reduceat(rows[:, 3], np.flatnonzero(opens_key), dtype=np.int64)
        rows = rows[opens_key]
        rows[:, 3] = np.minimum(sums, np.iinfo(np.int32).max)
        return pd.DataFrame({name: np.ascontiguousarray(rows[:, at]) for at, name in enumerate(COLUMNS)})

    def _path(self, cohort: int) -> Path:
        return self._scratch / f"clicks-{cohort}"


def _order(rows: np.ndarray) -> np.ndarray:
    """Sorting one packed key is several times faster than lexsort, and it fits unless days are absurd."""
    shifted = [column - column.min() for column in rows.T]
    spans = [int(column.max()) + 1 for column in shifted]
    if np.prod(spans, dtype=float) >= 2**62:
        return np.lexsort(rows.T[::-1])
    return np.argsort(np.ravel_multi_index(shifted, spans))


def _wholly_repeated(
    groups: np.ndarray, is_first: np.ndarray, is_single: np.ndarray, fewest: int
) -> list[int]:
    distinct = pd.Series(groups[is_first]).value_counts()
    return sorted(
        set(distinct.index[distinct >= fewest].tolist()) - set(pd.unique(groups[is_single]).tolist())
    )
