"""Some people's rows in data versions: finding them, and taking them out."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nesydrop.cache import content_hash
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import INDEX, Dataset
from nesydrop.tables.feeds import CohortEntry

CLICKS = "clicks.parquet"


class Search:
    """A search through many versions, which share most cohorts. Each distinct cohort is read once."""

    def __init__(self, people: frozenset[str], scratch: Path) -> None:
        self._people, self._scratch = people, scratch
        self._found: dict[str, np.ndarray] = {}
        self._entries: dict[str, CohortEntry] = {}
        self.present: set[str] = set()
        self.cohorts: set[Course] = set()
        """Those in which any of the people has been found so far."""

    def courses_in(self, dataset: Dataset) -> list[Course]:
        for course in dataset.courses:
            if (fingerprint := dataset.fingerprint(course.name)) not in self._found:
                students = dataset.students(course.name).id_student
                self._found[fingerprint] = students.isin(self._people).to_numpy()
                self.present.update(students[self._found[fingerprint]])
        courses = [c for c in dataset.courses if self._found[dataset.fingerprint(c.name)].any()]
        self.cohorts.update(courses)
        return courses

    def remove_from(self, dataset: Dataset) -> bool:
        """Rewrite the version's files, and say if any changed. It keeps the name that exports know."""
        if not (courses := self.courses_in(dataset)):
            return False
        entries = {course.name: self._rewrite(dataset, course) for course in courses}
        index = json.loads((dataset.root / INDEX).read_bytes())
        old = map(CohortEntry.from_json, index["cohorts"])
        index["cohorts"] = [entries.get(entry.course.name, entry).to_json() for entry in old]
        _replaced(dataset.root / INDEX).write_text(json.dumps(index), encoding="utf-8")
        return True

    def _rewrite(self, dataset: Dataset, course: Course) -> CohortEntry:
        folder, fingerprint = dataset.root / course.slug, dataset.fingerprint(course.name)
        for path in set(folder.iterdir()) - {folder / CLICKS}:
            if "id_student" in (table := pq.read_table(path)).column_names:
                is_theirs = pc.is_in(table["id_student"], pa.array(self._people, pa.string()))
                pq.write_table(table.filter(pc.invert(is_theirs)), _replaced(path), compression="zstd")
        is_gone, kept = self._found[fingerprint], self._scratch / fingerprint
        if fingerprint in self._entries:
            shutil.copyfile(kept, _replaced(folder / CLICKS))
            return self._entries[fingerprint]
        # A click's student is a position among the cohort's, so those who come later move up.
        clicks = pq.read_table(folder / CLICKS).to_pandas()
        clicks = clicks[~is_gone[clicks.id_student]]
        clicks["id_student"] -= np.cumsum(is_gone, dtype=clicks.id_student.dtype)[clicks.id_student]
        pq.write_table(pa.table({name: clicks[name].to_numpy() for name in clicks}), kept, compression="zstd")
        shutil.copyfile(kept, _replaced(folder / CLICKS))
        frames = {
            "students": dataset.students(course.name),
            "assessments": dataset.cohort(course.name).assessments,
            "submissions": dataset.submissions(course.name),
            "clicks": clicks,
        }
        renamed = content_hash(fingerprint, np.flatnonzero(is_gone).tolist())
        return self._entries.setdefault(fingerprint, CohortEntry.of(course, renamed, frames))


def rows_of(dataset: Dataset, course: Course, student: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """A student's rows of each table of a cohort, with days as dates."""
    tables = dataset.cohort(course.name)
    work = tables.assessments[["id_assessment", "title"]]
    resources = tables.vle[["id_site", "activity_type", "title"]]
    for name, rows, named in (
        ("studentInfo", tables.student_info, None),
        ("studentRegistration", tables.student_registration, None),
        ("studentAssessment", tables.student_assessment, work),
        ("studentDeadline", tables.student_deadline, work),
        ("studentVle", tables.student_vle, resources),
    ):
        own = rows[rows.id_student == student]
        own = own.astype({column: "str" for column in own if column.startswith("id_")})
        for column in (column for column in own if column.startswith("date")):
            own[column] = [None if pd.isna(day) else str(course.date_of(int(day))) for day in own[column]]
        own = own if named is None else own.merge(named)
        yield name, own.assign(code_module=course.module, code_presentation=course.presentation)


def _replaced(path: Path) -> Path:
    """The file may be a link to one that other versions share, so it is never written over."""
    path.unlink()
    return path
