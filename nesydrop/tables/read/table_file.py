"""The reader of one small table in one file, as tolerant as a drop's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.settings.tables import TableSettings
from nesydrop.tables.read.files import Unpacker, check_size, plain_parts
from nesydrop.tables.read.rows import raw_batches
from nesydrop.tables.read.values import RowBatch
from nesydrop.tables.schema import Table
from nesydrop.tables.validate.findings import Finding, Level


def read_table_file(
    path: Path,
    table: Table,
    spellings: Mapping[str, Sequence[str]] | None = None,
    settings: TableSettings | None = None,
) -> pd.DataFrame:
    """The table's columns, indexed by row number in the file. Any faulty row is an error.

    Categories and codes that differ from one of their `spellings` only in case or punctuation take it.
    """
    settings = settings or TableSettings()
    if not path.is_file():
        raise NesyDropError(f"{path} is not a file.")
    check_size(path.stat().st_size, settings)
    findings: list[Finding] = []
    with TemporaryDirectory() as scratch:
        parts = list(plain_parts(path.name, path, Unpacker(Path(scratch), settings), settings))
        (raw,) = raw_batches(parts, table, settings, findings)
    batch = RowBatch.read(raw, table, spellings or {})
    for column in table.columns:
        for fault, title in (("unreadable", "values cannot be read"), ("missing", "values are blank")):
            if len(at := np.flatnonzero(batch.rows[fault] == column.name)):
                remedy, examples = f"Each must be {column.kind.value}.", batch.examples(at[:3])
                findings.append(
                    Finding(Level.BLOCK, title, remedy, None, path.name, column.name, len(at), examples)
                )
    if blocks := [str(finding) for finding in findings if finding.level is Level.BLOCK]:
        raise NesyDropError("\n".join(blocks))
    rows = batch.rows[[column.name for column in table.columns]].set_axis(raw["row"].to_numpy()).sort_index()
    return rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str"))
