"""The writer of a data version. The same content always gives the same bytes."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import FORMAT, INDEX, OPTIONAL_COLUMNS, Dataset
from nesydrop.tables.feeds import CohortEntry
from nesydrop.tables.schema import COHORT, TABLES, Kind

COHORTS_AT_ONCE = 2
_STORED = ("assessments", "vle", "studentInfo", "studentRegistration", "studentAssessment", "studentDeadline")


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
    dataset.root = dataset.root.rename(out)
    return dataset


def write_dataset(
    root: Path,
    courses: list[Course],
    rows: dict[str, pd.DataFrame],
    clicks: Callable[[int, str], pd.DataFrame | None],
    previous: Dataset | None = None,
) -> Dataset:
    """`rows` are the small tables, in order of `cohort`, which is a position in `courses`.

    Given a cohort and a hash of its other tables, `clicks` gives its clicks, or None if `previous` has it.
    """
    tables = {name: _stored_form(name, rows[name]) for name in _STORED}
    key, work = ["cohort", "id_student"], tables["assessments"]
    spells = tables["studentInfo"].merge(tables["studentRegistration"], "left", key)
    leaving = spells.drop_duplicates(key, keep="last").date_unregistration.to_numpy()
    kinds = work.assessment_type.where(work.assessment_type.isin(["CMA", "Exam"]), "TMA")
    frames = {
        "assessments": work.drop(columns="max_score").assign(assessment_type=kinds),
        "vle": tables["vle"],
        "students": spells.drop_duplicates(key).assign(date_unregistration=leaving),
        "submissions": tables["studentAssessment"],
        "spells": spells[tables["studentRegistration"].columns],
        "deadlines": tables["studentDeadline"],
    }
    parts = {name: _Part(name, frame, len(courses)) for name, frame in frames.items()}
    elsewhere = _OtherEnrolments(courses, spells)
    optional_parts = {}

    def write_cohort(cohort: int, course: Course) -> CohortEntry:
        own = {name: part.stored(cohort) for name, part in parts.items()}
        if len(own["spells"]) == len(own["students"]):
            del own["spells"]
        if not len(own["deadlines"]):
            del own["deadlines"]
        if optional := sorted(own.keys() & {"spells", "deadlines"}):
            optional_parts[course.name] = optional
        # It hashes values, and so does not depend on the Parquet library.
        calendar = (course.module, course.presentation, str(course.start), course.length, *course.closures)
        digest = hashlib.sha256(repr(calendar).encode())
        for name, table in own.items():
            digest.update(f"{name} {len(table)}".encode() + parts[name].content(cohort, table.column_names))
        (folder := root / course.slug).mkdir(parents=True)
        _write(elsewhere.of(cohort), folder / "other_enrolments.parquet")
        if (summed := clicks(cohort, digest.hexdigest())) is None:
            assert previous
            for name in (*own, "clicks"):
                shutil.copyfile(previous.root / course.slug / f"{name}.parquet", folder / f"{name}.parquet")
            return previous.entry(course.name)
        columns = {name: values.to_numpy() for name, values in summed.items()}
        digest.update(f"clicks {len(summed)}".encode())
        for values in columns.values():
            digest.update(values.tobytes())
        for name, table in (own | {"clicks": pa.table(columns)}).items():
            _write(table, folder / f"{name}.parquet")
        small = {name: parts[name].frame(cohort) for name in ("assessments", "students", "submissions")}
        return CohortEntry.of(course, digest.hexdigest()[:16], small | {"clicks": summed})

    with ThreadPoolExecutor(COHORTS_AT_ONCE) as threads:
        written = threads.map(write_cohort, range(len(courses)), courses)
        entries = [next(written) for _ in with_progress(courses, "Storing cohorts")]
    index = {
        "format": FORMAT,
        "version": hashlib.sha256("".join(entry.fingerprint for entry in entries).encode()).hexdigest()[:12],
        "cohorts": [entry.to_json() for entry in entries],
        "optional_parts": dict(sorted(optional_parts.items())),
    }
    (root / INDEX).write_text(json.dumps(index), encoding="utf-8")
    return Dataset(root)


class _Part:
    """One part of every cohort, converted once, since a campus has thousands of cohorts to slice from it."""

    def __init__(self, name: str, frame: pd.DataFrame, cohorts: int) -> None:
        bounds = frame.cohort.searchsorted(np.arange(cohorts + 1)).tolist()
        self._rows = [slice(*pair) for pair in pairwise(bounds)]
        self._frame, self._optional = frame.drop(columns="cohort"), OPTIONAL_COLUMNS.get(name, {})
        self._table = _arrow(self._frame)
        self._numbers = {
            name: values.fillna(np.inf).to_numpy()
            for name, values in self._frame.items()
            if values.dtype != "str"
        }

    def frame(self, cohort: int) -> pd.DataFrame:
        return self._frame.iloc[self._rows[cohort]]

    def stored(self, cohort: int) -> pa.Table:
        """Without the optional columns that say nothing."""
        table = self._table[self._rows[cohort]]
        return table.drop_columns(
            [
                name
                for name, usual in self._optional.items()
                if set(table[name].to_pylist()) <= {usual.as_py()}
            ]
        )

    def content(self, cohort: int, columns: list[str]) -> bytes:
        rows = self._rows[cohort]
        return b"".join(
            self._numbers[name][rows].tobytes()
            if name in self._numbers
            else json.dumps(self._table[name][rows].to_numpy().tolist()).encode()
            for name in columns
        )


class _OtherEnrolments:
    """Everyone's spells of enrolment, looked up by cohort."""

    def __init__(self, courses: list[Course], spells: pd.DataFrame) -> None:
        self._starts = np.array([course.start.toordinal() for course in courses])
        start = self._starts[spells.cohort]
        rows = spells[["cohort", "id_student", "final_result"]].assign(
            code_module=pd.array([course.module for course in courses], "str")[spells.cohort],
            start_day=start,
            end_day=start + np.array([course.length for course in courses])[spells.cohort],
            date_registration=start + spells.date_registration,
            date_unregistration=start + spells.date_unregistration,
        )
        rows = rows.sort_values(["id_student", "start_day", "code_module"], ignore_index=True)
        days = ["start_day", "end_day", "date_registration", "date_unregistration"]
        self._table = _arrow(rows[["id_student", "code_module", *days, "final_result"]])
        self._days, self._cohort = {name: rows[name].to_numpy() for name in days}, rows.cohort.to_numpy()
        self._person, people = pd.factorize(rows.id_student)
        cells = (np.ones(len(rows), bool), (self._person, rows.index))
        self._rows_by_person = csr_array(cells, shape=(len(people), len(rows)))
        self._members = rows.groupby("cohort").indices

    def of(self, cohort: int) -> pa.Table:
        """Its `CohortTables.other_enrolments`."""
        rows = self._rows_by_person[np.unique(self._person[self._members.get(cohort, [])])].indices
        rows = rows[self._cohort[rows] != cohort]
        return pa.table(
            {
                name: pa.array(self._days[name][rows] - self._starts[cohort], from_pandas=True)
                if name in self._days
                else self._table[name].take(rows)
                for name in self._table.column_names
            }
        )


def _stored_form(table: str, rows: pd.DataFrame) -> pd.DataFrame:
    types: dict[str, str] = {}
    for column in TABLES[table].columns:
        numeric = dict.fromkeys((Kind.WHOLE, Kind.DAY), "float64" if column.blank else "int64")
        numeric |= {Kind.NUMBER: "float64", Kind.MARK: "float64", Kind.FLAG: "bool"}
        if column.name not in COHORT:
            types[column.name] = numeric.get(column.kind, "str")
    return rows[["cohort", *types]].astype(types)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """Without pandas' metadata, which would change the bytes with each of its releases."""
    columns = {
        name: pa.array(values, pa.string() if values.dtype == "str" else None)
        for name, values in frame.items()
    }
    return pa.table(columns).combine_chunks()


def _write(table: pa.Table, path: Path) -> None:
    pq.write_table(table, path, compression="zstd")
