"""A table's rows as text, in batches, whatever files they came in."""

import csv
import filecmp
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePosixPath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from nesydrop.settings import TableSettings
from nesydrop.tables.read.files import Part, is_plainly_named
from nesydrop.tables.schema import STUDENT_VLE, Kind, Table, fold
from nesydrop.tables.validate.findings import DropError, Finding, Level, over_limit

Cells = tuple[dict[str, pa.Array], np.ndarray]
"""Dictionary-encoded text by column name, and each row's number in its file."""

FOOTER = re.compile(r"\s*(\(?\d+ rows?( affected| selected)?\.?\)?|[-+=\x1a]+|Completion time.*)\s*")
"""What database clients print around their rows."""
_HEAD_LINES, _LONGEST_LINE = 50, 100_000
_BLOCK_BYTES = 1 << 21
_MOST_RAGGED = 1_000_000
"""Most rows in a run that do not match the header's width, since each is held in memory."""
BATCH_ROWS = 1_000_000
SPREADSHEET_ROWS = (65_536, 1_048_576)


class MissingColumnError(DropError):
    """The file lacks a column, and its other columns can still be checked."""


class NotThisTableError(DropError):
    """The file has little or nothing of the table's header."""


def column_positions(header: Sequence[str], table: Table, file: str) -> dict[str, int]:
    """By column name. Case, punctuation, order, extra columns and a `table.` prefix do not matter."""
    names = [fold(name).removeprefix(fold(table.name)) or fold(name) for name in header]
    positions = {c.name: names.index(fold(c.name)) for c in table.columns if fold(c.name) in names}
    absent = [column.name for column in table.columns if not column.optional and column.name not in positions]
    if absent:
        is_key = table.column(absent[0]).kind in (Kind.ID, Kind.CODE, Kind.DATE)
        raise (NotThisTableError if len(absent) > 1 else DropError if is_key else MissingColumnError)(
            f"the {'columns are' if len(absent) > 1 else 'column is'} missing",
            f"Add {', '.join(absent)} to the export. The header has: {', '.join(header)[:300]}.",
            table.name,
            file,
            ", ".join(absent),
        )
    for name in positions:
        if names.count(fold(name)) > 1:
            raise DropError("the header has it twice", "Keep the right one only.", table.name, file, name)
    return positions


@dataclass(frozen=True)
class _Layout:
    encoding: str
    header_row: int
    delimiter: str
    names: list[str]


def csv_cells(part: Part, table: Table) -> Iterator[Cells]:
    layout = _layout(part, table)
    positions = column_positions(layout.names, table, part.name)
    ragged: list[tuple[int, str]] = []

    def keep(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number, row.text))
        return "skip" if len(ragged) < _MOST_RAGGED else "error"

    names = [str(position) for position in range(len(layout.names))]
    # The header is read as a row, so that a file with nothing else is not an error.
    next_row = layout.header_row
    with pyarrow.csv.open_csv(
        pa.OSFile(str(part.path)),
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=layout.header_row - 1,
            column_names=names,
            encoding=layout.encoding.removesuffix("-sig"),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=keep,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.binary()))),
    ) as reader:
        for batch in filter(len, reader):
            rows = np.arange(next_row, next_row + len(batch) + len(ragged))
            rows = rows[~np.isin(rows, [number for number, _ in ragged])][: len(batch)]
            next_row = rows[-1] + 1
            for column in batch.columns:
                _check_quotes(column.dictionary, layout, part, table)
            text = pa.dictionary(pa.int32(), pa.string())
            body = batch.slice(int(rows[0] == layout.header_row))
            if len(body):
                yield {name: body[at].cast(text) for name, at in positions.items()}, rows[-len(body) :]
            if passed := [row for row in ragged if row[0] < next_row]:
                del ragged[: len(passed)]
                yield _ragged_cells(passed, layout, positions, part, table)
    if ragged:
        _check_ending(ragged[-1][1], layout, part, table)
        yield _ragged_cells(ragged, layout, positions, part, table)


def _layout(part: Part, table: Table) -> _Layout:
    """The header is the early line that names most columns, and the separator is sniffed from it alone."""
    with part.path.open("rb") as raw:
        encoding = part.encoding or json.detect_encoding(raw.read(4))
    with part.path.open(encoding=encoding, errors="replace") as file:
        lines = [file.readline(_LONGEST_LINE) for _ in range(_HEAD_LINES)]
    named = [sum(fold(column.name) in fold(line) for column in table.columns) for line in lines]
    if max(named) < 2:
        expected = ", ".join(column.name for column in table.columns if not column.optional)
        problem = "it has no header row" if any(map(str.strip, lines)) else "the file is empty"
        raise NotThisTableError(problem, f"It must begin with the names {expected}.", table.name, part.name)
    header = named.index(max(named))
    try:
        delimiter = csv.Sniffer().sniff(lines[header].strip("\n"), ",;\t|").delimiter
    except csv.Error:
        remedy = "Separate them with commas, semicolons, tabs or bars."
        raise DropError("its columns have no known separator", remedy, table.name, part.name) from None
    names, first = (_split(line, delimiter) for line in [*lines, ""][header : header + 2])
    if len(first) == len(names) + 1 and first[0] == "1" and first[-1]:
        names = ["row names, which R's write.table leaves out of the header", *names]
    elif len(first) > 1 and not "".join(first[len(names) :] + names[len(first) :]).strip():
        # The header or the rows end in a separator that the other lacks.
        names = [*names, *first[len(names) :]][: len(first)]
    return _Layout(encoding, header + 1, delimiter, names)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _ragged_cells(
    ragged: list[tuple[int, str]], layout: _Layout, positions: dict[str, int], part: Part, table: Table
) -> Cells:
    """Rows with too few cells end in blanks. In one with too many, no cell can be trusted."""
    _check_quotes(pa.array([text for _, text in ragged]), layout, part, table)
    width = len(layout.names)
    rows = [_split(text, layout.delimiter) for _, text in ragged]
    for (number, text), row in zip(ragged, rows, strict=True):
        if "".join(row[width:]).strip():
            raise DropError(
                f"row {number} has {len(row)} cells and the header has {width}: {_quoted(text, table)}",
                f"Put quotes around values that contain {layout.delimiter!r}, such as decimal commas.",
                table.name,
                part.name,
            )
    rows = [[] if number == layout.header_row else row for (number, _), row in zip(ragged, rows, strict=True)]
    columns = list(zip_longest(*rows, [""] * width, fillvalue=""))
    cells = {name: pa.array(columns[at][:-1]).dictionary_encode() for name, at in positions.items()}
    return cells, np.array([number for number, _ in ragged])


def _quoted(text: str, table: Table) -> str:
    return "(not shown, as it may hold names)" if table.private else repr(text[:200])


def _check_quotes(values: pa.Array, layout: _Layout, part: Part, table: Table) -> None:
    """An unclosed quote would swallow the rows below it without a trace."""
    cell = f"[^\\n{layout.delimiter}]*"
    whole_row = f"\\n({cell}[{layout.delimiter}]){{{min(len(layout.names) - 1, 999)}}}"
    broken = values.filter(pc.match_substring(values, "\n"))
    if len(broken) and len(found := broken.filter(pc.match_substring_regex(broken, whole_row))):
        title = (
            f"a quote is opened and not closed at {_quoted(found[0].cast(pa.string()).as_py()[:80], table)}"
        )
        raise DropError(title, "Remove the stray quote.", table.name, part.name)


def _check_ending(text: str, layout: _Layout, part: Part, table: Table) -> None:
    with part.path.open("rb") as raw:
        raw.seek(max(part.path.stat().st_size - 4, 0))
        is_closed = raw.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    is_short = len(_split(text, layout.delimiter)) < len(layout.names)
    if is_short and not is_closed and text.strip("\x1a \t") and not FOOTER.fullmatch(text):
        title = f"the file is cut off in the middle of a row: {_quoted(text, table)}"
        raise DropError(title, "Send it again once it has been written in full.", table.name, part.name)


def raw_batches(
    parts: list[Part],
    table: Table,
    settings: TableSettings,
    findings: list[Finding],
    errors: list[DropError] | None = None,
) -> Iterator[pa.Table]:
    """The table's columns as dictionary-encoded text, with `file` and `row`. There is at least one batch.

    Only studentVle comes in several. What is wrong with whole files is added to `findings`.
    With `errors`, a missing column is added to them and read as blank.
    """
    setting = "max_click_rows" if table is STUDENT_VLE else "max_table_rows"
    limit = getattr(settings, setting)
    pending, waiting, total = [_batch(({}, np.array([], int)), "", table)], 0, 0
    filled, others = [], []
    queue = deque(parts)
    while queue:
        part, before, last_row = queue.popleft(), total, 0
        try:
            for cells in _cells(part, table, limit - total, setting):
                pending.append(_without_clutter(_batch(cells, part.name, table), table))
                waiting, total = waiting + len(pending[-1]), total + len(pending[-1])
                last_row = max(last_row, cells[1].max())
                if total > limit:
                    raise over_limit(f"The number of rows in {table.name}", limit, setting)
                if setting == "max_click_rows" and waiting >= BATCH_ROWS:
                    yield _joined(pending)
                    pending, waiting = [pending[0]], 0
        except MissingColumnError as error:
            if errors is None:
                raise
            errors.append(error)
            table = table.lacking([error.finding.column])
            queue.appendleft(part)
        except NotThisTableError as error:
            others.append(error)
            is_part, is_all = is_plainly_named(part.name, table.name), len(others) == len(parts)
            if (is_part and (is_all or part.path.stat().st_size)) or (is_all and not table.optional):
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
