"""The reader of a drop: each table is read, matched against those before it, checked and kept."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from nesydrop.settings import TableSettings
from nesydrop.tables import schema
from nesydrop.tables.clicks import ClickSpill
from nesydrop.tables.course import Course
from nesydrop.tables.read import gradebook
from nesydrop.tables.read.calendar import count_days, courses_of, fill_calendar, with_closures
from nesydrop.tables.read.carryover import Carryover
from nesydrop.tables.read.enrolments import STUDENT, Outsiders, merged_spells
from nesydrop.tables.read.files import Part, find_parts
from nesydrop.tables.read.rows import raw_batches
from nesydrop.tables.read.values import FAULTS, RowBatch
from nesydrop.tables.read.words import in_our_words
from nesydrop.tables.schema import COHORT, TABLES, Table
from nesydrop.tables.validate.findings import DropError, Finding, Level, LimitError, listed, over_limit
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


def take(values: Sequence[float] | pd.Series, positions: np.ndarray, absent: float = -1) -> np.ndarray:
    """The values at those positions, and `absent` where the position is -1."""
    return np.append(values, absent)[positions] if len(values) else np.full(len(positions), absent)


class DropReader:
    """Reads one drop. `rows` then has the small tables, by `cohort` (a position in `courses`) and key."""

    def __init__(
        self,
        settings: TableSettings,
        suites: dict[str, Suite],
        time_zone: str,
        as_of: date | None,
        carryover: Carryover,
        erased: Container[str] = (),
    ) -> None:
        self._carryover, self._erased = carryover, erased
        self._settings, self._time_zone, self._as_of = settings, time_zone, as_of or date.max
        self._spellings = {name: suite.spellings for name, suite in suites.items()}
        self._indexes: dict[str, KeyIndex] = {}
        self._outsiders: dict[str, Outsiders] = {}
        self.ledgers = {name: Ledger(table, suites[name]) for name, table in TABLES.items()}
        self.findings: list[Finding] = []
        """About whole files and tables. Findings about rows are in the ledgers."""
        self.errors: list[DropError] = []
        """What cannot be read at all."""
        self.rows: dict[str, pd.DataFrame] = {}
        self.courses: list[Course] = []

    def read(self, drop: Path, scratch: Path) -> None:
        """Read on past a table that cannot be read, so that one report names every fault."""
        self._scratch = scratch
        people = ("courses", "studentInfo")
        steps: list[tuple[Table, Callable[[Table], None], tuple[str, ...]]] = [
            (schema.COURSES, self._read_courses, ()),
            (schema.CLOSURES, self._read_closures, ("courses",)),
            (schema.ASSESSMENTS, self._read_material, ("courses",)),
            (schema.VLE, self._read_material, ("courses",)),
            (schema.STUDENT_INFO, self._read_students, ("courses",)),
            (schema.ROSTER, self._read_roster, people),
            (schema.STUDENT_DEADLINE, self._read_deadlines, (*people, "assessments")),
            (schema.STUDENT_ASSESSMENT, self._read_submissions, ("studentDeadline",)),
            (schema.STUDENT_VLE, self._read_clicks, (*people, "vle")),
        ]
        try:
            self._parts, strays = find_parts(drop, scratch, self._settings)
        except DropError as error:
            self.errors.append(error)
            return
        if strays:
            title = f"Files that hold no table were left out: {listed(strays)}"
            remedy = "A table's files must have its name in theirs, or in their folder's."
            self.findings.append(Finding(Level.NOTE, title, remedy))
        for table, step, needed in steps:
            try:
                if all(name in self.rows for name in needed):
                    step(table)
                else:
                    next(self._batches(table))
            except DropError as error:
                self.errors.append(error)
                if isinstance(error, LimitError):
                    return

    def outsider_findings(self) -> Iterator[Finding]:
        """Once the clicks have been summed."""
        for table, outsiders in self._outsiders.items():
            if table == "studentVle":
                yield from outsiders.findings(self.courses, Counter(self._carryover.clickers))
            elif outsiders.seen:
                present = Counter(self.rows[table][STUDENT].drop_duplicates().cohort)
                yield from outsiders.findings(self.courses, present)

    def _read_courses(self, table: Table) -> None:
        (batch,) = self._batches(table)
        if (count := len(batch.rows)) > self._settings.max_cohorts:
            raise over_limit(f"The number of cohorts, {count:,},", self._settings.max_cohorts, "max_cohorts")
        fill_calendar(batch)
        rows = self._checked(batch)
        rows = rows[rows.unreadable.isna()].sort_values(COHORT, ignore_index=True)
        if rows.empty:
            raise DropError("it is empty, or none of its rows can be used", "List every cohort.", "courses")
        self.rows["courses"], self.courses = rows, courses_of(rows)
        self._starts = [course.start.toordinal() for course in self.courses]
        self._indexes["courses"] = KeyIndex(rows, COHORT)
        for spellings in self._spellings.values():
            spellings |= {name: list(rows[name].unique()) for name in COHORT}

    def _read_closures(self, table: Table) -> None:
        (batch,) = self._batches(table)
        for name in COHORT:
            codes = batch.rows[name]
            batch.mark(
                "unmatched", name, (codes.notna() & ~codes.isin(self.rows["courses"][name])).to_numpy()
            )
        for name in ("start_date", "end_date"):
            batch.rows[name] = batch.rows[name].astype("str")
        self.courses = with_closures(self.courses, self._checked(batch, may_be_empty=True))

    def _read_material(self, table: Table) -> None:
        (batch,) = self._batches(table)
        self._match_course(batch)
        rows = batch.rows
        if (is_other := rows.url.notna() & ~rows.url.astype("str").str.match(r"(?i)https?://")).any():
            title, remedy = (
                "links are not web addresses",
                "They are left blank. Give them whole, from https://.",
            )
            examples = batch.examples(np.flatnonzero(is_other)[:3])
            self.findings.append(
                Finding(Level.WARN, title, remedy, table.name, None, "url", int(is_other.sum()), examples)
            )
            rows["url"] = rows.url.mask(is_other)
        self._keep(batch, may_be_empty=table is schema.ASSESSMENTS)
        if table is schema.VLE:
            self._check_size(table, "resources")

    def _read_students(self, table: Table) -> None:
        (info,) = self._batches(table)
        self._match_course(info)
        try:
            (registration,) = self._batches(schema.STUDENT_REGISTRATION)
        except DropError:
            info.rows["registered"] = True
            self._keep(info)
            raise
        self._match_course(registration)
        registered = KeyIndex(registration.rows[STUDENT].drop_duplicates(), STUDENT)
        is_faulty = info.rows[["missing", "unmatched"]].notna().any(axis=1)
        info.rows["registered"] = is_faulty | (registered.positions(info.rows) >= 0)
        self._keep(info)
        self._check_size(table, "students")
        self._match(registration, "studentInfo", "id_student")
        self.rows["studentRegistration"] = merged_spells(self._checked(registration))

    def _read_roster(self, table: Table) -> None:
        (batch,) = self._batches(table)
        self._match_course(batch)
        # Ann and ann are one tutor, and on some file systems their pages would share a folder.
        usual = {tutor.casefold(): tutor for tutor in batch.rows.tutor.value_counts().index[::-1]}
        batch.rows["tutor"] = batch.rows.tutor.astype("str").str.casefold().map(usual)
        self._keep(self._of_students(batch)[0], may_be_empty=True)

    def _read_deadlines(self, table: Table) -> None:
        (batch,) = self._batches(table)
        self._match_assessment(batch)
        rows = self._checked(self._of_students(batch)[0], may_be_empty=True)
        self.rows[table.name] = gradebook.merged_deadlines(rows)

    def _read_submissions(self, table: Table) -> None:
        (batch,) = self._batches(table)
        rows, work, own = batch.rows, self.rows["assessments"], self.rows["studentDeadline"]
        rows["moment"] = rows.date_submitted
        assessment = self._match_assessment(batch)
        gradebook.read_marks(batch, take(work.max_score, assessment, np.nan), self._settings.letter_grades)
        extended = take(own.date, KeyIndex(own, gradebook.WORK).positions(rows), np.nan)
        deadline = np.where(np.isnan(extended), take(work.date, assessment, np.nan), extended)
        gradebook.date_undated(rows, deadline, take([c.length for c in self.courses], rows.cohort.to_numpy()))
        is_known = self._indexes["studentInfo"].positions(rows) >= 0
        self.rows["studentDeadline"] = gradebook.merged_deadlines(own, rows[rows.excused & is_known])
        # Banked marks are dated -1, so they can be exported before their student has registered.
        rows["banked_early"] = ~is_known & (assessment >= 0) & (rows.is_banked == 1)
        batch = batch.only(
            (rows.moment.notna() | rows.date_submitted.notna() | rows.unreadable.notna()).to_numpy()
        )
        batch, _ = self._of_students(batch, exempt=batch.rows.banked_early.to_numpy())
        is_due = work.date + take(self._starts, work.cohort.to_numpy()) < self._as_of.toordinal()
        kept = self._checked(batch, may_be_empty=not (is_due & (work.optional == 0) & (work.date >= 0)).any())
        self.rows[table.name] = gradebook.in_order(kept[~kept.banked_early])

    def _read_clicks(self, table: Table) -> None:
        self.clicks = ClickSpill(self._scratch, self.courses, self._settings.max_cohort_click_rows)
        place = {name: self.rows[name].groupby("cohort").cumcount() for name in ("studentInfo", "vle")}
        ledger = self.ledgers[table.name]
        outsiders = self._outsiders[table.name] = Outsiders(table.name, self.rows["studentInfo"])
        lists = self._carryover.files_to_read(self._parts[table.name], self.courses, self.rows, outsiders)
        for read in (batch for parts in lists for batch in self._batches(table, parts)):
            self._match_course(read)
            self._carryover.note(read)
            batch, student = self._of_students(read)
            site = take(place["vle"], self._match(batch, "vle", "id_site"))
            rows, stays = ledger.apply(batch)
            if not self.errors:
                self.clicks.add(
                    rows.assign(id_student=take(place["studentInfo"], student), id_site=site), stays
                )
        ledger.add_sound(self._carryover.rows)
        if ledger.rows > (limit := self._settings.max_click_rows):
            raise over_limit(f"The number of rows in {table.name}", limit, "max_click_rows")

    def _batches(self, table: Table, parts: list[Part] | None = None) -> Iterator[RowBatch]:
        """The next batch is parsed on a second core while this one is checked."""
        parts = self._parts[table.name] if parts is None else parts
        raws = raw_batches(parts, table, self._settings, self.findings, self.errors)
        with ThreadPoolExecutor(1) as parser:
            upcoming = parser.submit(next, raws, None)
            while (raw := upcoming.result()) is not None:
                upcoming = parser.submit(next, raws, None)
                absent = [error.finding.column for error in self.errors if error.finding.table == table.name]
                batch = RowBatch.read(
                    raw, table.lacking(absent), self._spellings[table.name], self._time_zone
                )
                in_our_words(batch.rows, self._settings)
                yield self._without_erased(replace(batch, raw=raw.drop_columns(list(table.private))))

    def _without_erased(self, batch: RowBatch) -> RowBatch:
        """They go before any check, so that no finding quotes them."""
        if "id_student" not in batch.rows:
            return batch
        students = batch.rows.id_student
        erased = [student for student in students.cat.categories.tolist() if student in self._erased]
        return batch.only(~students.isin(erased).to_numpy()) if erased else batch

    def _match(self, batch: RowBatch, table: str, column: str) -> np.ndarray:
        positions = self._indexes[table].positions(batch.rows)
        batch.mark("unmatched", column, positions < 0)
        return positions

    def _match_course(self, batch: RowBatch) -> None:
        cohort = self._indexes["courses"].positions(batch.rows)
        if (cohort < 0).any():
            modules = self.rows["courses"].code_module
            batch.mark("unmatched", "code_module", ~batch.rows.code_module.isin(modules).to_numpy())
            batch.mark("unmatched", "code_presentation", cohort < 0)
        batch.rows["cohort"] = cohort
        count_days(batch, self._starts)

    def _match_assessment(self, batch: RowBatch) -> np.ndarray:
        assessment = self._match(batch, "assessments", "id_assessment")
        batch.rows["cohort"] = take(self.rows["assessments"].cohort, assessment)
        count_days(batch, self._starts)
        return assessment

    def _of_students(self, batch: RowBatch, exempt: np.ndarray | None = None) -> tuple[RowBatch, np.ndarray]:
        """The batch without its outsiders, and each row's position in studentInfo."""
        name, student = batch.table.name, self._indexes["studentInfo"].positions(batch.rows)
        unknown = (student < 0) if exempt is None else (student < 0) & ~exempt
        outsiders = self._outsiders.setdefault(name, Outsiders(name, self.rows["studentInfo"]))
        stays = ~outsiders.among(batch, unknown)
        batch.mark("unmatched", "id_student", unknown & stays)
        return batch.only(stays), student[stays]

    def _check_size(self, table: Table, what: str) -> None:
        sizes, limit = (
            self.rows[table.name].cohort.value_counts(),
            getattr(self._settings, f"max_cohort_{what}"),
        )
        if len(sizes) and sizes.iloc[0] > limit:
            largest = f"The size of {self.courses[sizes.index[0]].name}, {sizes.iloc[0]:,} {what},"
            raise over_limit(largest, limit, f"max_cohort_{what}")

    def _keep(self, batch: RowBatch, may_be_empty: bool = False) -> None:
        """Of rows with one key, the one that sorts first stays, so that the order in the file is moot."""
        table, rows = batch.table, batch.rows
        key = ["cohort", table.key[-1]] if COHORT[0] in table.key else list(table.key)
        is_whole = rows[["missing", "unmatched"]].isna().all(axis=1) & rows[key].notna().all(axis=1)
        if len(shared := rows[is_whole & rows.duplicated(key, keep=False)]):
            ordered = shared.sort_values([column.name for column in table.columns])
            rows.loc[ordered.index[ordered.duplicated(key)], "repeated"] = table.key[-1]
        kept = self._checked(batch, may_be_empty).drop(columns=list(FAULTS))
        self.rows[table.name] = kept.sort_values(["cohort", *table.key], ignore_index=True)
        self._indexes[table.name] = KeyIndex(self.rows[table.name], key)

    def _checked(self, batch: RowBatch, may_be_empty: bool = False) -> pd.DataFrame:
        """The rows that stay. A suite is not run on a table that is rightly empty."""
        if may_be_empty and batch.rows.empty:
            return batch.rows
        rows, stays = self.ledgers[batch.table.name].apply(batch)
        return rows[stays]
