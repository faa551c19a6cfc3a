"""Rows with their values read, beside the text that they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nesydrop.tables.finding import FaultyRow
from nesydrop.tables.schema import Kind, Table
from nesydrop.tables.spelling import Unreadable, read_values

FAULTS = ("unreadable", "missing", "unmatched", "repeated")
"""Columns added for the suites to check. Each is null, or names the row's column that has that fault."""
_NUMERIC = (Kind.WHOLE, Kind.NUMBER, Kind.FLAG)


@dataclass(frozen=True)
class RowBatch:
    table: Table
    raw: pa.Table
    rows: pd.DataFrame
    """Numbers as floats, text as categoricals with sorted categories, and the FAULTS."""

    @classmethod
    def read(cls, raw: pa.Table, table: Table, spellings: Mapping[str, Sequence[str]]) -> "RowBatch":
        """Each distinct text is read once, which is what makes tolerant reading of 100M rows cheap."""
        names = [column.name for column in table.columns]
        sound = pd.Categorical.from_codes(np.full(len(raw), -1, np.int8), pd.Index(names))
        columns: dict[str, Any] = {}
        faults = []
        for column in table.columns:
            cells = raw[column.name].combine_chunks()
            codes = cells.indices.to_numpy()
            read = read_values(cells.dictionary.to_pylist(), column.kind, spellings.get(column.name, ()))
            is_unreadable = np.array([isinstance(value, Unreadable) for value in read], bool)
            is_blank = np.array([value is None for value in read], bool)
            for fault, where in (("unreadable", is_unreadable), ("missing", is_blank & (not column.blank))):
                if where.any():
                    faults.append((fault, column.name, where[codes]))
            values = np.where(
                is_unreadable | is_blank, np.array(column.default, object), np.array(read, object)
            )
            if column.kind in _NUMERIC:
                columns[column.name] = values.astype(float).take(codes)
            else:
                distinct = pd.Categorical(pd.array(values, "str"))
                columns[column.name] = pd.Categorical.from_codes(
                    distinct.codes.take(codes), dtype=distinct.dtype
                )
        batch = cls(table, raw, pd.DataFrame(columns | {fault: sound.copy() for fault in FAULTS}, copy=False))
        for fault, name, where in faults:
            batch.mark(fault, name, where)
        return batch

    def mark(self, fault: str, column: str, where: np.ndarray) -> None:
        """Record a fault on rows that have none yet, so that one cause is reported once."""
        if where.any():
            self.rows.loc[where & self.rows[list(FAULTS)].isna().all(axis=1).to_numpy(), fault] = column

    def text(self, positions: np.ndarray) -> pd.DataFrame:
        """These rows as they were sent, with `file` and `row`."""
        rows = self.raw.take(positions)
        return pd.DataFrame({name: rows[name].to_pylist() for name in rows.column_names})

    def examples(self, positions: np.ndarray) -> tuple[FaultyRow, ...]:
        rows = self.raw.take(positions).to_pylist()
        return tuple(FaultyRow(row.pop("file"), row.pop("row"), row) for row in rows)
