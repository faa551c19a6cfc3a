"""A CSV file's cells, still as text."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nesydrop.tables.drop_files import Part
from nesydrop.tables.finding import DropError
from nesydrop.tables.header import NotThisTableError, column_positions
from nesydrop.tables.schema import Table, fold

Cells = tuple[dict[str, pa.Array], np.ndarray]
"""Dictionary-encoded text by column name, and each row's number in its file."""

FOOTER = re.compile(r"\s*(\(?\d+ rows?( affected| selected)?\.?\)?|[-+=\x1a]+|Completion time.*)\s*")
"""What database clients print around their rows."""
_HEAD_LINES, _LONGEST_LINE = 50, 100_000
_BLOCK_BYTES = 1 << 21
_MOST_RAGGED = 1_000_000
"""Most rows in a run that do not match the header's width, since each is held in memory."""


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
                f"row {number} has {len(row)} cells and the header has {width}: {text[:200]!r}",
                f"Put quotes around values that contain {layout.delimiter!r}, such as decimal commas.",
                table.name,
                part.name,
            )
    rows = [[] if number == layout.header_row else row for (number, _), row in zip(ragged, rows, strict=True)]
    columns = list(zip_longest(*rows, [""] * width, fillvalue=""))
    cells = {name: pa.array(columns[at][:-1]).dictionary_encode() for name, at in positions.items()}
    return cells, np.array([number for number, _ in ragged])


def _check_quotes(values: pa.Array, layout: _Layout, part: Part, table: Table) -> None:
    """An unclosed quote would swallow the rows below it without a trace."""
    cell = f"[^\\n{layout.delimiter}]*"
    whole_row = f"\\n({cell}[{layout.delimiter}]){{{min(len(layout.names) - 1, 999)}}}"
    broken = values.filter(pc.match_substring(values, "\n"))
    if len(broken) and len(found := broken.filter(pc.match_substring_regex(broken, whole_row))):
        title = f"a quote is opened and not closed at {found[0].cast(pa.string()).as_py()[:80]!r}"
        raise DropError(title, "Remove the stray quote.", table.name, part.name)


def _check_ending(text: str, layout: _Layout, part: Part, table: Table) -> None:
    with part.path.open("rb") as raw:
        raw.seek(max(part.path.stat().st_size - 4, 0))
        is_closed = raw.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    is_short = len(_split(text, layout.delimiter)) < len(layout.names)
    if is_short and not is_closed and text.strip("\x1a \t") and not FOOTER.fullmatch(text):
        title = f"the file is cut off in the middle of a row: {text[:200]!r}"
        raise DropError(title, "Send it again once it has been written in full.", table.name, part.name)
