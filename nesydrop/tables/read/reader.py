"""The reader of a drop: each table is read, matched against those before it, checked and kept."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.settings.tables import TableSettings
from nesydrop.tables import schema
from nesydrop.tables.course import Course
from nesydrop.tables.dataset_writer import ClickSpill
from nesydrop.tables.read.files import find_parts
from nesydrop.tables.read.rows import raw_batches
from nesydrop.tables.read.values import FAULTS, RowBatch
from nesydrop.tables.schema import COHORT, TABLES, Table
from nesydrop.tables.validate.findings import DropError, Finding, Level, listed, over_limit
from nesydrop.tables.validate.ledger import Ledger
from nesydrop.tables.validate.suites import Suite


class KeyIndex:
    """The positions of a table's rows, by columns that are categorical or small whole numbers."""

    def __init__(self, rows: pd.DataFrame, columns: Sequence[str]) -> None:
        self._values = {name: pd.Index(np.asarray(rows[name].unique())) for name in columns}
        self._keys = pd.Index(self._combined(rows))

    def positions(self, rows: pd.DataFrame) -> np.ndarray:
        """For each of `rows`, the position of the row with its key, or -1."""
        return self._keys.get_indexer(self._combined(rows))

    def _combined(self, rows: pd.DataFrame) -> np.ndarray:
        combined = np.zeros(len(rows), np.int64)
        for name, known in self._values.items():
            column = rows[name]
            if isinstance(column.dtype, pd.CategoricalDtype):
                codes = np.append(known.get_indexer(column.cat.categories), -1)[column.cat.codes]
            else:
                codes = known.get_indexer(column)
            combined = combined * (len(known) + 1) + codes + 1
        return combined


def take(values: pd.Series, positions: np.ndarray) -> np.ndarray:
    """Whole numbers at those positions, and -1 where the position is -1."""
    return np.append(values.to_numpy(np.int64), -1)[positions]


class DropReader:
    """Reads one drop. `rows` then has the small tables, by `cohort` (a position in `courses`) and key."""

    def __init__(self, settings: TableSettings, suites: dict[str, Suite]) -> None:
        self._settings = settings
        self._spellings = {name: suite.spellings for name, suite in suites.items()}
        self._indexes: dict[str, KeyIndex] = {}
        self.ledgers = {name: Ledger(table, suites[name]) for name, table in TABLES.items()}
        self.findings: list[Finding] = []
        """About whole files. Findings about rows are in the ledgers."""
        self.rows: dict[str, pd.DataFrame] = {}
        self.courses: list[Course] = []

    def read(self, drop: Path, scratch: Path) -> ClickSpill:
        self._parts, strays = find_parts(drop, scratch, self._settings)
        if strays:
            remedy = "A table's files must have its name in theirs, or in their folder's."
            self.findings.append(
                Finding(Level.NOTE, f"Files that hold no table were left out: {listed(strays)}", remedy)
            )
        self._read_courses()
        for table in (schema.ASSESSMENTS, schema.VLE):
            (batch,) = self._batches(table)
            self._match_course(batch)
            self._keep(batch)
        self._read_students()
        for name, what in (("studentInfo", "students"), ("vle", "resources")):
            sizes, limit = (
                self.rows[name].cohort.value_counts(),
                getattr(self._settings, f"max_cohort_{what}"),
            )
            if len(sizes) and sizes.iloc[0] > limit:
                largest = f"The size of {self.courses[sizes.index[0]].name}, {sizes.iloc[0]:,} {what},"
                raise over_limit(largest, limit, f"max_cohort_{what}")
        self._read_submissions()
        return self._read_clicks(scratch)

    def _read_courses(self) -> None:
        (batch,) = self._batches(schema.COURSES)
        rows = batch.rows
        if len(rows) > self._settings.max_cohorts:
            raise over_limit(
                f"The number of cohorts, {len(rows):,},", self._settings.max_cohorts, "max_cohorts"
            )
        named = rows.code_presentation.astype("str").str.extract(r"^((?:19|2[01])\d\d)([A-L])$").dropna()
        implied = pd.Series({at: f"{y}-{ord(m) - 64:02}-01" for at, y, m in named.itertuples()}, dtype="str")
        rows["start_date"] = rows.start_date.astype("str").fillna(implied)
        batch.mark("missing", "start_date", rows.start_date.isna().to_numpy())
        # Names become folders, so A_B in C and a in B_C would be the same cohort.
        names = (rows.code_module.astype("str") + "_" + rows.code_presentation.astype("str")).fillna("")
        batch.mark("repeated", "code_module", names.str.casefold().duplicated().to_numpy())
        batch.mark("unreadable", "code_module", np.array([len(name.encode()) > 80 for name in names], bool))
        rows = self._checked(batch)
        rows = rows[rows.unreadable.isna()].sort_values(COHORT, ignore_index=True)
        self.courses = [
            Course(
                r.code_module,
                r.code_presentation,
                pd.Timestamp(r.start_date).date(),
                int(r.module_presentation_length),
            )
            for r in rows.itertuples()
        ]
        if not self.courses:
            raise DropError("it is empty, or none of its rows can be used", "List every cohort.", "courses")
        self._indexes["courses"] = KeyIndex(rows, COHORT)
        for spellings in self._spellings.values():
            spellings |= {name: list(rows[name].unique()) for name in COHORT}

    def _read_students(self) -> None:
        (info,), (registration,) = map(self._batches, (schema.STUDENT_INFO, schema.STUDENT_REGISTRATION))
        self._match_course(info)
        self._match_course(registration)
        key = ["cohort", "id_student"]
        registered = KeyIndex(registration.rows[key].drop_duplicates(), key)
        is_faulty = info.rows[["missing", "unmatched"]].notna().any(axis=1)
        info.rows["registered"] = is_faulty | (registered.positions(info.rows) >= 0)
        self._keep(info)
        self._match(registration, "studentInfo", "id_student")
        self._keep(registration)

    def _read_submissions(self) -> None:
        (batch,) = self._batches(schema.STUDENT_ASSESSMENT)
        assessment = self._match(batch, "assessments", "id_assessment")
        batch.rows["cohort"] = take(self.rows["assessments"].cohort, assessment)
        is_unknown = self._indexes["studentInfo"].positions(batch.rows) < 0
        # Banked marks are dated -1, so they can be exported before their student has registered.
        is_early = is_unknown & (assessment >= 0) & (batch.rows.is_banked == 1).to_numpy()
        batch.rows["banked_early"] = is_early
        batch.mark("unmatched", "id_student", is_unknown & ~is_early)
        self._keep(batch)
        self.rows["studentAssessment"] = self.rows["studentAssessment"].query("not banked_early")

    def _read_clicks(self, scratch: Path) -> ClickSpill:
        spill = ClickSpill(scratch, self.courses, self._settings.max_cohort_click_rows)
        place = {name: self.rows[name].groupby("cohort").cumcount() for name in ("studentInfo", "vle")}
        for batch in self._batches(schema.STUDENT_VLE):
            self._match_course(batch)
            student = take(place["studentInfo"], self._match(batch, "studentInfo", "id_student"))
            site = take(place["vle"], self._match(batch, "vle", "id_site"))
            rows, stays = self.ledgers["studentVle"].apply(batch)
            spill.add(rows.assign(id_student=student, id_site=site), stays)
        return spill

    def _batches(self, table: Table) -> Iterator[RowBatch]:
        """The next batch is parsed on a second core while this one is checked."""
        raws = raw_batches(self._parts[table.name], table, self._settings, self.findings)
        with ThreadPoolExecutor(1) as parser:
            upcoming = parser.submit(next, raws, None)
            while (raw := upcoming.result()) is not None:
                upcoming = parser.submit(next, raws, None)
                yield RowBatch.read(raw, table, self._spellings[table.name])

    def _match_course(self, batch: RowBatch) -> None:
        modules = [course.module for course in self.courses]
        batch.mark("unmatched", "code_module", ~batch.rows.code_module.isin(modules).to_numpy())
        batch.rows["cohort"] = self._match(batch, "courses", "code_presentation")

    def _match(self, batch: RowBatch, table: str, column: str) -> np.ndarray:
        positions = self._indexes[table].positions(batch.rows)
        batch.mark("unmatched", column, positions < 0)
        return positions

    def _keep(self, batch: RowBatch) -> None:
        """Of rows with one key, the one that sorts first stays, so that the order in the file is moot."""
        table, rows = batch.table, batch.rows
        key = ["cohort", table.key[-1]] if COHORT[0] in table.key else list(table.key)
        is_whole = rows[["missing", "unmatched"]].isna().all(axis=1) & rows[key].notna().all(axis=1)
        if len(shared := rows[is_whole & rows.duplicated(key, keep=False)]):
            ordered = shared.sort_values([column.name for column in table.columns])
            rows.loc[ordered.index[ordered.duplicated(key)], "repeated"] = table.key[-1]
        kept = self._checked(batch).drop(columns=list(FAULTS))
        self.rows[table.name] = kept.sort_values(["cohort", *table.key], ignore_index=True)
        self._indexes[table.name] = KeyIndex(self.rows[table.name], key)

    def _checked(self, batch: RowBatch) -> pd.DataFrame:
        rows, stays = self.ledgers[batch.table.name].apply(batch)
        return rows[stays]
