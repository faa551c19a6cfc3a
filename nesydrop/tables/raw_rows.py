"""A table's rows as text, in batches, whatever files they came in."""

import csv
import filecmp
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nesydrop.settings.tables import TableSettings
from nesydrop.tables.csv_file import FOOTER, Cells, csv_cells
from nesydrop.tables.drop_files import Part, is_plainly_named
from nesydrop.tables.finding import DropError, Finding, Level, over_limit
from nesydrop.tables.header import NotThisTableError, column_positions
from nesydrop.tables.schema import STUDENT_VLE, Table, fold

BATCH_ROWS = 1_000_000
SPREADSHEET_ROWS = (65_536, 1_048_576)


def raw_batches(
    parts: list[Part], table: Table, settings: TableSettings, findings: list[Finding]
) -> Iterator[pa.Table]:
    """The table's columns as dictionary-encoded text, with `file` and `row`. There is at least one batch.

    Only studentVle comes in several. What is wrong with whole files is added to `findings`.
    """
    setting = "max_click_rows" if table is STUDENT_VLE else "max_table_rows"
    limit = getattr(settings, setting)
    pending, waiting, total = [_batch(({}, np.array([], int)), "", table)], 0, 0
    filled, others = [], []
    for part in parts:
        before, last_row = total, 0
        try:
            for cells in _cells(part, table, limit - total, setting):
                pending.append(_without_clutter(_batch(cells, part.name, table), table))
                waiting, total = waiting + len(pending[-1]), total + len(pending[-1])
                last_row = max(last_row, cells[1].max())
                if total > limit:
                    raise over_limit(f"The number of rows in {table.name}", limit, setting)
                if table is STUDENT_VLE and waiting >= BATCH_ROWS:
                    yield _joined(pending)
                    pending, waiting = [pending[0]], 0
        except NotThisTableError as error:
            others.append(error)
            is_part = is_plainly_named(part.name, table.name) and part.path.stat().st_size
            if is_part or len(others) == len(parts):
                raise
            title = f"left out, because {error.finding.title}"
            remedy = f"If it is a part of {table.name}, send it again."
            findings.append(Finding(Level.WARN, title, remedy, table.name, part.name, error.finding.column))
        if last_row in SPREADSHEET_ROWS and not _is_parquet(part):
            title = f"it ends at row {last_row:,}, which is where Excel cuts off a file"
            remedy = "Export it again without opening it in a spreadsheet."
            findings.append(Finding(Level.BLOCK, title, remedy, table.name, part.name))
        if total > before:
            filled.append(part)
    findings.extend(_twins(filled, table))
    if waiting or not total:
        yield _joined(pending)


def _cells(part: Part, table: Table, room: int, setting: str) -> Iterator[Cells]:
    try:
        yield from _parquet_cells(part, table, room, setting) if _is_parquet(part) else csv_cells(part, table)
    except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
        title, remedy = f"it cannot be read ({error})", "If it is damaged or cut off, send it again."
        if isinstance(error, UnicodeError) or "utf8" in str(error).lower():
            title = f"its text is not in the encoding {part.encoding or 'UTF-8'}"
            remedy = "Save it as UTF-8, or set tables.encoding in params.yaml (cp1252 for Western Windows)."
        elif "straddl" in str(error):
            title, remedy = "a row never ends", "Look for a quote that is opened and not closed."
        raise DropError(title, remedy, table.name, part.name) from error


def _is_parquet(part: Part) -> bool:
    with part.path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_cells(part: Part, table: Table, room: int, setting: str) -> Iterator[Cells]:
    """Folders named like code_module=AAA supply the columns that a partitioned file leaves out."""
    with pq.ParquetFile(part.path) as file:
        if file.metadata.num_rows > room:
            raise over_limit(f"The number of rows in {part.name}, {file.metadata.num_rows:,},", room, setting)
        stored = file.schema_arrow.names
        pairs = (unquote(folder).split("=", 1) for folder in PurePosixPath(part.name).parts[:-1])
        fixed = {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and pair[0] not in stored}
        header = [*stored, *fixed]
        sources = {name: header[at] for name, at in column_positions(header, table, part.name).items()}
        first = 1
        for batch in file.iter_batches(BATCH_ROWS // 4, columns=[n for n in sources.values() if n in stored]):
            cells = {
                name: _constant(fixed[source], len(batch)) if source in fixed else _as_text(batch[source])
                for name, source in sources.items()
            }
            yield cells, np.arange(first, first + len(batch))
            first += len(batch)


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_null(column.type):
        return _constant("", len(column))
    encoded = column.dictionary_encode(null_encoding="encode")
    return pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(pa.string()).fill_null(""))


def _constant(text: str, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), pa.array([text]))


def _batch(cells: Cells, file: str, table: Table) -> pa.Table:
    columns, rows = cells
    text = {c.name: columns[c.name] if c.name in columns else _constant("", len(rows)) for c in table.columns}
    return pa.table({**text, "file": _constant(file, len(rows)), "row": rows})


def _without_clutter(batch: pa.Table, table: Table) -> pa.Table:
    """Without blank rows, headers (files joined end to end repeat them) and database clients' footers."""
    clutter = np.ones(len(batch), bool)
    for column in table.columns:
        cells = batch[column.name].chunk(0)
        pattern = f"(?i)^(?:[\\s\\pZ\\x{{feff}}]*|{FOOTER.pattern}|.*{'.?'.join(fold(column.name))}\\W*)$"
        is_clutter = pc.match_substring_regex(cells.dictionary, pattern).to_numpy(zero_copy_only=False)
        if not is_clutter.any():
            return batch
        clutter &= is_clutter[cells.indices.to_numpy()]
    return batch.filter(~clutter)


def _joined(batches: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(batches).unify_dictionaries().combine_chunks()


def _twins(parts: list[Part], table: Table) -> Iterator[Finding]:
    by_size: dict[int, list[Part]] = defaultdict(list)
    for part in parts:
        peers = by_size[part.path.stat().st_size]
        if twin := next((peer for peer in peers if filecmp.cmp(peer.path, part.path, shallow=False)), None):
            title = f"it was delivered twice: {twin.name} is the same file"
            yield Finding(Level.BLOCK, title, "Remove one of them.", table.name, part.name)
        peers.append(part)
