"""The reader of one small table in one file, as tolerant as a drop's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.settings import TableSettings
from nesydrop.tables.read.files import Unpacker, check_size, plain_parts
from nesydrop.tables.read.rows import raw_batches
from nesydrop.tables.read.values import RowBatch
from nesydrop.tables.schema import Table
from nesydrop.tables.validate.findings import Finding, Level


def read_table_file(
    path: Path, table: Table, spellings: Mapping[str, Sequence[str]], settings: TableSettings
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The table's columns, indexed by row number in the file, and what is wrong with each faulty row.

    Categories and codes that differ from one of their `spellings` only in case or punctuation take it.
    """
    if not path.is_file():
        raise NesyDropError(f"{path} is not a file.")
    check_size(path.stat().st_size, settings)
    findings: list[Finding] = []
    with TemporaryDirectory() as scratch:
        parts = list(plain_parts(path.name, path, Unpacker(Path(scratch), settings), settings))
        (raw,) = raw_batches(parts, table, settings, findings)
    if blocks := [str(finding) for finding in findings if finding.level is Level.BLOCK]:
        raise NesyDropError("\n".join(blocks))
    batch, numbers, faults = RowBatch.read(raw, table, spellings), raw["row"].to_numpy(), {}
    for column in table.columns:
        for at in np.flatnonzero(batch.rows[["unreadable", "missing"]].eq(column.name).any(axis=1)):
            text = raw[column.name][at].as_py()
            faults[int(numbers[at])] = f"{column.name} must be {column.kind.value} ({text[:40] or 'blank'})"
    rows = batch.rows[[column.name for column in table.columns]].set_axis(numbers).sort_index()
    return rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str")), faults
