"""CSV files that Excel opens correctly and safely, and that `pandas.read_csv` reads as they are."""

import shutil
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from nesydrop.errors import NesyDropError
from nesydrop.reports.exports import INTERVENTION_COLUMNS, ExportColumn

# An apostrophe is defused too, so that reading can always take the first one off.
FORMULA_START = r"\s*[=+\-@]|[\t\r\n']"
TEXT_COLUMNS = [column.name for column in INTERVENTION_COLUMNS if column.kind == "string"]


def write_csv(frame: pd.DataFrame, path: Path, columns: Sequence[ExportColumn] | None = None) -> None:
    """Excel needs the byte-order mark."""
    if columns:
        decimals = {column.name: column.decimals for column in columns if column.decimals}
        frame = frame[[column.name for column in columns]].round(decimals)
    cells = pd.DataFrame({name: _cells(values) for name, values in frame.items()})
    cells.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def read_csv(path: Path | BytesIO) -> pd.DataFrame:
    """An export as it was before writing, with identifiers as text."""
    frame = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False)
    return frame.assign(**{name: frame[name].str.removeprefix("'") for name in TEXT_COLUMNS if name in frame})


def join_csv(parts: Sequence[Path], out: Path) -> None:
    """The rows of several exports under one header."""
    with out.open("wb") as joined:
        header = b""
        for part in parts:
            with part.open("rb") as rows:
                line = rows.readline()
                if not header:
                    joined.write(header := line)
                if line != header:
                    raise NesyDropError(f"{part} and {parts[0]} have different columns. Score both again.")
                shutil.copyfileobj(rows, joined)


def defused(text: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    return text.mask(text.str.match(f"(?:{FORMULA_START})"), "'" + text)


def _cells(values: pd.Series) -> pd.Series:
    if is_bool_dtype(values):
        return values.map({True: "true", False: "false"})
    if is_numeric_dtype(values):
        return values
    return defused(values.astype("str"))
