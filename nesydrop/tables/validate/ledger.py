"""Which rows of a table broke which check, and what became of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nesydrop.tables.read.values import FAULTS, RowBatch
from nesydrop.tables.schema import Table
from nesydrop.tables.validate.findings import FaultyRow, Finding, Level, listed
from nesydrop.tables.validate.suites import EXAMPLES, Check, Result, Suite

KEPT_ROWS = 100_000
"""Most rows of one table that the report offers for download."""
_OUTCOMES = {"set_aside": "These rows are set aside.", "blank": "These values are left blank.", "keep": ""}
_REFERENTS = {
    "code_module": "no such course in courses",
    "code_presentation": "no such course in courses",
    "id_student": "no such student of that cohort in studentInfo",
    "id_site": "no such resource of that cohort in vle",
    "id_assessment": "no such assessment in assessments",
}


class Ledger:
    """One table's results from its suite, added up over its batches."""

    def __init__(self, table: Table, suite: Suite) -> None:
        self.table, self.suite = table, suite
        self.rows = self.rows_set_aside = 0
        self.results: dict[int, Result] = {}
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._files: dict[tuple[int, str], set[str]] = defaultdict(set)
        self._examples: dict[tuple[int, str], tuple[FaultyRow, ...]] = defaultdict(tuple)
        self._new_values: dict[int, set[str]] = defaultdict(set)
        self.faulty_files: set[str] = set()
        self._set_aside: list[pd.DataFrame] = []

    def apply(self, batch: RowBatch) -> tuple[pd.DataFrame, np.ndarray]:
        """The batch's rows with faulty values blanked, and which of them stay."""
        rows = batch.rows.copy(deep=False)
        stays = rows[["missing", "unmatched", "repeated"]].isna().all(axis=1).to_numpy(copy=True)
        reasons = np.full(len(rows), -1, np.int16)
        for number, result, index in self.suite.run(batch.rows):
            check, earlier = self.suite.checks[number], self.results.get(number)
            self.results[number] = check.merged(earlier, result) if earlier else result
            if not len(broken := np.array(index, int)):
                continue
            self._record(number, check, batch, broken)
            if check.column in FAULTS or check.meta.then != "keep":
                reasons[broken] = number
            if check.meta.then == "set_aside":
                stays[broken] = False
            elif check.meta.then == "blank":
                for column in (c for c in self.table.columns if c.name == check.column):
                    rows.loc[broken, column.name] = column.default
        stays &= rows[[c.name for c in batch.table.columns if not c.blank]].notna().all(axis=1).to_numpy()
        self.rows, self.rows_set_aside = self.rows + len(rows), self.rows_set_aside + int((~stays).sum())
        if not stays.all():
            self.faulty_files.update(batch.files[~stays].unique())
        noted = np.flatnonzero(~stays | (reasons >= 0))[: KEPT_ROWS - sum(map(len, self._set_aside))]
        if len(noted):
            titles = np.array([*(c.meta.title or c.type for c in self.suite.checks), "cannot be stored"])
            action = np.where(stays[noted], "value left blank", "row set aside")
            self._set_aside.append(batch.text(noted).assign(fault=titles[reasons[noted]], action=action))
        return rows, stays

    def add_sound(self, rows: int) -> None:
        """Count rows that an earlier run of the same suite found no fault in."""
        self.rows += rows
        sound = {
            "success": True,
            "result": {"observed_value": rows, "element_count": rows, "unexpected_count": 0},
        }
        for number, result in self.results.items() if rows else ():
            self.results[number] = self.suite.checks[number].merged(sound, result)

    def set_aside(self) -> pd.DataFrame | None:
        """The affected rows as they were sent, with file, row, fault and action."""
        return pd.concat(self._set_aside, ignore_index=True) if self._set_aside else None

    def findings(self) -> Iterator[Finding]:
        for number, result in self.results.items():
            check, measured = self.suite.checks[number], result["result"]
            level = check.level(result["success"], self._counts[number].total())
            if self._counts[number]:
                yield from self._row_findings(number, check, level)
            elif not result["success"]:
                title = check.meta.title or f"it breaks {check.type}"
                if measured.get("observed_value"):
                    title += f" (found {str(measured['observed_value'])[:200]})"
                yield Finding(level, title, check.meta.remedy, self.table.name, column=check.column)

    def _row_findings(self, number: int, check: Check, level: Level) -> Iterator[Finding]:
        """One for each column in which rows broke this check."""
        for column, count in self._counts[number].items():
            title, remedy = check.meta.title or f"rows break {check.type}", check.meta.remedy
            if check.column == "unreadable":
                remedy = f"Each must be {self.table.column(column).kind.value}. {remedy}"
            elif check.column == "unmatched":
                title += f" ({_REFERENTS[column]})"
            elif values := sorted(self._new_values[number]):
                title += ": " + listed([value[:40] for value in values])
            elif check.type == "expect_column_values_to_be_between":
                title += f" ({self.suite.path.parent.name}/{self.suite.path.name} allows {_range(check)})"
            if level is not Level.BLOCK:
                remedy = f"{_OUTCOMES[check.meta.then]} {remedy}".strip()
            files = self._files[number, column]
            file = next(iter(files)) if len(files) == 1 else None
            examples = self._examples[number, column]
            yield Finding(level, title, remedy, self.table.name, file, column or None, count, examples)

    def _record(self, number: int, check: Check, batch: RowBatch, broken: np.ndarray) -> None:
        groups = {check.column or "": broken}
        if check.column in FAULTS:
            faults = batch.rows[check.column].iloc[broken]
            groups = {str(name): broken[(faults == name).to_numpy()] for name in faults.dropna().unique()}
        elif "value_set" in check.kwargs and batch.rows[check.column].dtype == "category":
            self._new_values[number].update(map(str, batch.rows[check.column].iloc[broken].unique()[:100]))
        for column, at in groups.items():
            self._counts[number][column] += len(at)
            self._files[number, column].update(batch.raw["file"].take(at).unique().to_pylist())
            self.faulty_files |= self._files[number, column]
            self._examples[number, column] += batch.examples(
                at[: EXAMPLES - len(self._examples[number, column])]
            )


def _range(check: Check) -> str:
    low, high = check.kwargs.get("min_value"), check.kwargs.get("max_value")
    return f"up to {high}" if low is None else f"{low} or more" if high is None else f"{low} to {high}"
