"""Writing a data version. The same content always gives the same bytes."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.tables.click_spill import ClickSpill
from nesydrop.tables.cohort_entry import LEAD_DAYS, CohortEntry
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import FORMAT, INDEX, Dataset
from nesydrop.tables.other_enrolments import OtherEnrolments
from nesydrop.tables.schema import COHORT, TABLES, Kind

COHORTS_AT_ONCE = 2


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """On the same disk as `out`, which must be absent, empty or a data version."""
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
    tables = {name: _stored_form(name, frame) for name, frame in rows.items()}
    students = tables["studentInfo"].merge(tables["studentRegistration"], "left", ["cohort", "id_student"])
    whole = {
        "assessments": tables["assessments"],
        "vle": tables["vle"],
        "students": students,
        "submissions": tables["studentAssessment"],
    }
    elsewhere = OtherEnrolments(courses, students)

    def write_cohort(cohort: int, course: Course) -> CohortEntry:
        frames = {
            name: frame.iloc[slice(*frame.cohort.searchsorted([cohort, cohort + 1]))].drop(columns="cohort")
            for name, frame in whole.items()
        }
        frames["clicks"] = clicks.summed(cohort)
        (root / course.slug).mkdir(parents=True)
        for name, frame in (frames | {"other_enrolments": elsewhere.of(cohort)}).items():
            pq.write_table(_arrow(frame), root / course.slug / f"{name}.parquet", compression="zstd")
        return _entry(course, frames)

    with ThreadPoolExecutor(COHORTS_AT_ONCE) as threads:
        written = threads.map(write_cohort, range(len(courses)), courses)
        entries = [next(written) for _ in with_progress(courses, "Storing cohorts")]
    version = hashlib.sha256("".join(entry.fingerprint for entry in entries).encode()).hexdigest()[:12]
    index = {"format": FORMAT, "version": version, "cohorts": [entry.to_json() for entry in entries]}
    (root / INDEX).write_text(json.dumps(index), encoding="utf-8")
    return Dataset(root)


def _stored_form(table: str, rows: pd.DataFrame) -> pd.DataFrame:
    types: dict[str, str] = {}
    for column in TABLES[table].columns:
        numeric = {
            Kind.WHOLE: "float64" if column.blank else "int64",
            Kind.NUMBER: "float64",
            Kind.FLAG: "bool",
        }
        if column.name not in COHORT:
            types[column.name] = numeric.get(column.kind, "str")
    return rows[["cohort", *types]].astype(types)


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
        repr((course.module, course.presentation, str(course.start), course.length)).encode()
    )
    for name, frame in frames.items():
        digest.update(f"{name} {len(frame)}".encode())
        for _, values in frame.items():
            if values.dtype == "str":
                digest.update(json.dumps(values.to_numpy(object, na_value=None).tolist()).encode())
            else:
                digest.update(values.fillna(np.inf).to_numpy().tobytes())
    return digest.hexdigest()[:16]


def _entry(course: Course, frames: dict[str, pd.DataFrame]) -> CohortEntry:
    students, work, clicks = frames["students"], frames["assessments"], frames["clicks"]

    def daily(days: pd.Series, weights: pd.Series | None = None) -> list[int]:
        bins = np.clip(days.to_numpy(int) + LEAD_DAYS + 1, 0, LEAD_DAYS + course.length + 2)
        return np.bincount(bins, weights, LEAD_DAYS + course.length + 3)[1:-1].astype(int).tolist()

    visits = pd.unique((clicks.date.to_numpy(np.int64) << 32) + clicks.id_student.to_numpy())
    submissions = frames["submissions"]
    coursework = work[(work.assessment_type != "Exam") & (work.weight > 0)]
    return CohortEntry(
        course=course,
        fingerprint=_fingerprint(course, frames),
        students=len(students),
        starters=int((~(students.date_registration > 0) & ~(students.date_unregistration <= 0)).sum()),
        outcomes=int(students.final_result.count()),
        submissions=len(submissions),
        clicks=int(clicks.sum_click.sum()),
        deadlines=sorted(set(coursework.date.dropna().astype(int).tolist())),
        daily_students=daily(pd.Series(visits >> 32)),
        daily_clicks=daily(clicks.date, clicks.sum_click),
        daily_submissions=daily(submissions.date_submitted[~submissions.is_banked]),
    )
