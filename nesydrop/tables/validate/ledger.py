"""Which rows of a table broke which check, and what became of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.tables.read.values import FAULTS, RowBatch
from nesydrop.tables.schema import Table
from nesydrop.tables.validate.findings import FaultyRow, Finding, Level, listed
from nesydrop.tables.validate.suites import Check, Suite

EXAMPLES = 5
KEPT_ROWS = 100_000
"""Most rows of one table that the report offers for download."""
_OUTCOMES = {"set_aside": "These rows are set aside.", "blank": "These values are left blank.", "keep": ""}


class Ledger:
    def __init__(self, table: Table, suite: Suite) -> None:
        self.table, self.suite = table, suite
        self.rows = self.rows_set_aside = 0
        self._judged: Counter[int] = Counter()
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._files: dict[tuple[int, str], set[str]] = defaultdict(set)
        self._examples: dict[tuple[int, str], tuple[FaultyRow, ...]] = defaultdict(tuple)
        self._new_values: dict[int, set[str]] = defaultdict(set)
        self._set_aside: list[pd.DataFrame] = []

    def apply(self, batch: RowBatch) -> tuple[pd.DataFrame, np.ndarray]:
        """The batch's rows with faulty values blanked, and which of them stay."""
        rows = batch.rows.copy(deep=False)
        stays = rows[["missing", "unmatched", "repeated"]].isna().all(axis=1).to_numpy(copy=True)
        reasons = np.full(len(rows), -1, np.int16)
        for number, check in enumerate(self.suite.checks):
            if not check.is_simple:
                continue
            if not len(broken := self._record(number, check, batch)):
                continue
            if check.column in FAULTS or check.meta.then != "keep":
                reasons[broken] = number
            if check.meta.then == "set_aside":
                stays[broken] = False
            elif check.meta.then == "blank" and check.column not in FAULTS:
                rows.loc[broken, check.column] = self.table.column(str(check.column)).default
        stays &= rows[[c.name for c in self.table.columns if not c.blank]].notna().all(axis=1).to_numpy()
        self.rows, self.rows_set_aside = self.rows + len(rows), self.rows_set_aside + int((~stays).sum())
        noted = np.flatnonzero(~stays | (reasons >= 0))[: KEPT_ROWS - sum(map(len, self._set_aside))]
        if len(noted):
            titles = np.array([*(c.meta.title or c.type for c in self.suite.checks), "cannot be stored"])
            action = np.where(stays[noted], "value left blank", "row set aside")
            self._set_aside.append(batch.text(noted).assign(fault=titles[reasons[noted]], action=action))
        return rows, stays

    def set_aside(self) -> pd.DataFrame | None:
        """The affected rows as they were sent, with file, row, fault and action."""
        return pd.concat(self._set_aside, ignore_index=True) if self._set_aside else None

    def tolerates(self, number: int) -> bool:
        return self.suite.checks[number].tolerates(self._counts[number].total(), self._judged[number])

    def findings(self, number: int, passed: bool) -> Iterator[Finding]:
        """One for each column in which rows broke this check."""
        check = self.suite.checks[number]
        level = check.level(passed, self._counts[number].total())
        for column, count in self._counts[number].items():
            title, remedy = check.meta.title or f"rows break {check.type}", check.meta.remedy
            if check.column == "unreadable":
                remedy = f"Each must be {self.table.column(column).kind.value}. {remedy}"
            elif check.column == "unmatched":
                title += f" ({_REFERENTS[column]})"
            elif values := sorted(self._new_values[number]):
                title += ": " + listed([value[:40] for value in values])
            if level is not Level.BLOCK:
                remedy = f"{_OUTCOMES[check.meta.then]} {remedy}".strip()
            files = self._files[number, column]
            file = next(iter(files)) if len(files) == 1 else None
            examples = self._examples[number, column]
            yield Finding(level, title, remedy, self.table.name, file, column, count, examples)

    def _record(self, number: int, check: Check, batch: RowBatch) -> np.ndarray:
        try:
            broken = np.flatnonzero(check.broken_by(batch.rows))
        except (KeyError, TypeError) as error:
            raise NesyDropError(
                f"In {self.suite.path}, {check.type} cannot be applied to column {check.column}: {error!r}"
            ) from error
        self._judged[number] += check.judged_in(batch.rows)
        if not len(broken):
            return broken
        values = batch.rows[check.column].iloc[broken]
        if check.column in FAULTS:
            groups = {str(name): broken[(values == name).to_numpy()] for name in values.dropna().unique()}
        else:
            groups = {str(check.column): broken}
            if "value_set" in check.kwargs and values.dtype == "category":
                self._new_values[number].update(map(str, values.unique()[:100]))
        for column, at in groups.items():
            self._counts[number][column] += len(at)
            self._files[number, column].update(batch.raw["file"].take(at).unique().to_pylist())
            self._examples[number, column] += batch.examples(
                at[: EXAMPLES - len(self._examples[number, column])]
            )
        return broken


_REFERENTS = {
    "code_module": "no such course in courses",
    "code_presentation": "no such course in courses",
    "id_student": "no such student of that cohort in studentInfo",
    "id_site": "no such resource of that cohort in vle",
    "id_assessment": "no such assessment in assessments",
}
