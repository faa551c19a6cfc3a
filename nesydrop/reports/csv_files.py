"""CSV files that Excel opens correctly and safely, and that `pandas.read_csv` reads as they are."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.interventions.terms import Intervention
from nesydrop.reports.exports import ORDER_COLUMNS, SHARED_FILES, ExportColumn

ENCODING = "utf-8-sig"
"""Excel needs the byte-order mark."""
# An apostrophe is defused too, so that reading can always take the first one off.
FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r\n']")
_COLUMNS = [column for columns in (ORDER_COLUMNS, *SHARED_FILES.values()) for column in columns]
TEXT_COLUMNS = sorted({column.name for column in _COLUMNS if column.kind in ("string", "date")})
BLANK_NUMBERS = {column.name: [""] for column in _COLUMNS if column.kind == "number"}


def csv_bytes(table: pd.DataFrame | Mapping[str, Any], columns: Sequence[ExportColumn] = ()) -> bytes:
    """These columns of the table, or all of it."""
    decimals = {column.name: column.decimals for column in columns} or dict.fromkeys(table)
    cells = [_cells(table[name], places) for name, places in decimals.items()]
    return _encoded([list(decimals), *zip(*cells, strict=True)])


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    path.write_bytes(csv_bytes(frame))


def read_csv(path: Path | BytesIO) -> pd.DataFrame:
    """An export as it was before writing, with identifiers as text."""
    text = dict.fromkeys(TEXT_COLUMNS, "str")
    frame = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=BLANK_NUMBERS)
    return frame.assign(**{name: frame[name].str.removeprefix("'") for name in text if name in frame})


def join_csv(parts: Iterable[bytes]) -> bytes:
    """The rows of several exports under one header."""
    split = [part.partition(b"\n") for part in parts]
    if len({header for header, _, _ in split}) > 1:
        raise NesyDropError("The night's cohorts were published with different columns. Score it again.")
    return b"".join([*split[0][:2], *(rows for _, _, rows in split)]) if split else b""


def without_students(interventions: bytes, people: Collection[str]) -> bytes:
    """An interventions.csv with no row for these people, and no mention of them as peers."""
    if not (interventions and people):
        return interventions
    header, *rows = csv.reader(StringIO(interventions.decode(ENCODING), newline=""))
    student, intervention, action = map(header.index, ("id_student", "intervention", "action"))
    kept = [row for row in rows if row[student].removeprefix("'") not in people]
    for row in (row for row in kept if row[intervention] == Intervention.PEERS):
        lead, _, peers = row[action].partition(" if they agree: ")  # As 0.1.0 listed them.
        if any(peer in people for peer in peers.removesuffix(".").split(", ")):
            row[action] = f"{lead} if they agree."
    return _encoded([header, *kept])


def defused(text: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    return text.map(_cell)


def _cells(values: Any, decimals: int | None) -> list[Any]:
    values = np.round(np.asarray(values), decimals) if decimals else values
    return list(map(_cell, values if isinstance(values, list) else values.tolist()))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if FORMULA_START.match(value) else value
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None or value is pd.NA or value != value else value


def _encoded(rows: Iterable[Sequence[Any]]) -> bytes:
    csv.writer(text := StringIO(newline="")).writerows(rows)
    return text.getvalue().encode(ENCODING)
