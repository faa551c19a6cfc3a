"""The writer of a data version. The same content always gives the same bytes."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import FORMAT, INDEX, OPTIONAL_COLUMNS, Dataset, OtherEnrolments
from nesydrop.tables.feeds import CohortEntry
from nesydrop.tables.schema import COHORT, TABLES, Kind
from nesydrop.tables.validate.findings import over_limit

COLUMNS = ["id_student", "id_site", "date", "sum_click"]
COHORTS_AT_ONCE = 2
_STORED = ("assessments", "vle", "studentInfo", "studentRegistration", "studentAssessment", "studentDeadline")
_FEWEST_IN_DAY, _FEWEST_OF_STUDENT = 12, 40


@dataclass(frozen=True)
class Doubling:
    """The days and students whose every row is repeated. Some repeats are usual: 7% of OULAD's rows."""

    days: list[int]
    students: int


class ClickSpill:
    """Each cohort's click rows, kept on disk until they are summed."""

    def __init__(self, scratch: Path, courses: list[Course], max_rows: int) -> None:
        self._scratch, self._courses, self._max_rows = scratch, courses, max_rows
        self._rows: Counter[int] = Counter()
        self.strays: Counter[tuple[int, int]] = Counter()
        """Rows set aside, by cohort and day."""
        self.students: Counter[int] = Counter()
        """How many clicked in each cohort, once it has been summed."""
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
        self.students[cohort] = 1 + int(np.count_nonzero(np.diff(rows[:, 0])))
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


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """A scratch folder on the same disk as `out`, which must be absent, empty or a data version."""
    if out.exists() and not (out / INDEX).is_file() and (out.is_file() or any(out.iterdir())):
        raise NesyDropError(f"{out} holds something other than a data version. Choose an empty folder.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".reading-", dir=out.parent) as scratch:
        yield Path(scratch)


def move_into_place(dataset: Dataset, out: Path) -> Dataset:
    """`dataset` lies in a scratch folder, where whatever `out` held goes to be deleted."""
    if out.exists():
        shutil.move(out, dataset.root.with_name("replaced"))
    dataset.root.rename(out)
    return Dataset(out)


def write_dataset(
    root: Path, courses: list[Course], rows: dict[str, pd.DataFrame], clicks: ClickSpill
) -> Dataset:
    tables = {name: _stored_form(name, rows[name]) for name in _STORED}
    key, work = ["cohort", "id_student"], tables["assessments"]
    spells = tables["studentInfo"].merge(tables["studentRegistration"], "left", key)
    leaving = spells.drop_duplicates(key, keep="last").date_unregistration.to_numpy()
    whole = {
        "assessments": work.drop(columns="max_score").assign(
            assessment_type=work.assessment_type.where(work.assessment_type.isin(["CMA", "Exam"]), "TMA")
        ),
        "vle": tables["vle"],
        "students": spells.drop_duplicates(key).assign(date_unregistration=leaving),
        "submissions": tables["studentAssessment"],
        "spells": spells[tables["studentRegistration"].columns],
        "deadlines": tables["studentDeadline"],
    }
    elsewhere = OtherEnrolments(courses, spells)
    optional_parts = {}

    def write_cohort(cohort: int, course: Course) -> CohortEntry:
        frames = {
            name: frame.iloc[slice(*frame.cohort.searchsorted([cohort, cohort + 1]))].drop(columns="cohort")
            for name, frame in whole.items()
        }
        frames["clicks"] = clicks.summed(cohort)
        stored = _without_defaults(frames)
        if parts := sorted(stored.keys() & {"spells", "deadlines"}):
            optional_parts[course.name] = parts
        (root / course.slug).mkdir(parents=True)
        for name, frame in (stored | {"other_enrolments": elsewhere.of(cohort)}).items():
            pq.write_table(_arrow(frame), root / course.slug / f"{name}.parquet", compression="zstd")
        return CohortEntry.of(course, _fingerprint(course, stored), frames)

    with ThreadPoolExecutor(COHORTS_AT_ONCE) as threads:
        written = threads.map(write_cohort, range(len(courses)), courses)
        entries = [next(written) for _ in with_progress(courses, "Storing cohorts")]
    version = hashlib.sha256("".join(entry.fingerprint for entry in entries).encode()).hexdigest()[:12]
    index: dict[str, object] = {
        "format": FORMAT,
        "version": version,
        "cohorts": [entry.to_json() for entry in entries],
    }
    index["optional_parts"] = dict(sorted(optional_parts.items()))
    (root / INDEX).write_text(json.dumps(index), encoding="utf-8")
    return Dataset(root)


def _stored_form(table: str, rows: pd.DataFrame) -> pd.DataFrame:
    types: dict[str, str] = {}
    for column in TABLES[table].columns:
        numeric = {
            Kind.WHOLE: "float64" if column.blank else "int64",
            Kind.DAY: "float64" if column.blank else "int64",
            Kind.NUMBER: "float64",
            Kind.MARK: "float64",
            Kind.FLAG: "bool",
        }
        if column.name not in COHORT:
            types[column.name] = numeric.get(column.kind, "str")
    return rows[["cohort", *types]].astype(types)


def _without_defaults(frames: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Without the optional columns and parts that say nothing."""
    stored = dict(frames)
    for name, optional in OPTIONAL_COLUMNS.items():
        values = {column: frames[name][column] for column in optional}
        unused = [c for c, v in values.items() if not (v if v.dtype == bool else v.notna()).any()]
        stored[name] = frames[name].drop(columns=unused)
    if len(frames["spells"]) == len(frames["students"]):
        del stored["spells"]
    if frames["deadlines"].empty:
        del stored["deadlines"]
    return stored


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """Without pandas' metadata, which would change the bytes with each of its releases."""
    return pa.table(
        {
            column: pa.array(values.to_numpy(object, na_value=None), pa.string())
            if values.dtype == "str"
            else pa.array(values.to_numpy(), from_pandas=True)
            for column, values in frame.items()
        }
    )


def _fingerprint(course: Course, frames: dict[str, pd.DataFrame]) -> str:
    """It hashes values, and so does not depend on the Parquet library."""
    digest = hashlib.sha256(
        repr(
            (course.module, course.presentation, str(course.start), course.length, *course.closures)
        ).encode()
    )
    for name, frame in frames.items():
        digest.update(f"{name} {len(frame)}".encode())
        for _, values in frame.items():
            if values.dtype == "str":
                digest.update(json.dumps(values.to_numpy(object, na_value=None).tolist()).encode())
            else:
                digest.update(values.fillna(np.inf).to_numpy().tobytes())
    return digest.hexdigest()[:16]
