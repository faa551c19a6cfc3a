"""Value parsing: from the text that spreadsheets, R, pandas and databases write, to what was meant."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nesydrop.tables.read.dates import (
    EPOCH,
    FIRST_DATE,
    UNIX_TIME,
    day_comes_first,
    from_serial,
    read_date,
    read_timestamps,
)
from nesydrop.tables.schema import Kind, Table, fold
from nesydrop.tables.validate.findings import FaultyRow

Value = str | float | None


class Unreadable:
    """Stands for text that is not a value of its column's kind."""


_MISSING = frozenset(("", "?", "\\n", "null", "(null)", "[null]", "<null>", "nan", "<na>", "#n/a", "n/a"))
_MISSING_UNLESS_CODE = _MISSING | {"na", "none", "nat", ".", "-", "--"}
_MISSING_TEXT = frozenset(("", "?", "\\N", "NULL", "null", "NA", "N/A", "#N/A", "NaN", "nan", "None", "<NA>"))
"""In names and titles case counts, since Na and Nan are names."""
_TRUTH = dict.fromkeys(("y", "yes", "t", "true", "1", "1.0", "1,0", "-1"), True) | dict.fromkeys(
    ("n", "no", "f", "false", "0", "0.0", "0,0"), False
)
_SYNONYMS = {"male": "m", "female": "f"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
_SPACED = re.compile(r"-?[1-9]\d{0,2}( \d{3})+")
_LARGEST = 1e9
FAULTS = ("unreadable", "missing", "unmatched", "repeated")
"""Columns added for the suites to check. Each is null, or names the row's column that has that fault."""
_NUMERIC = (Kind.WHOLE, Kind.DAY, Kind.NUMBER, Kind.FLAG)


def read_values(texts: Sequence[str], kind: Kind, known: Sequence[str] = ()) -> list[Value | Unreadable]:
    """The value of each of a column's distinct texts; None if it is blank.

    `known` are the usual spellings of the column's categories or codes.
    """
    if kind is Kind.TEXT:
        words = (" ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()) for text in texts)
        return [None if text in _MISSING_TEXT else text for text in words]
    texts = [tidy(text) for text in texts]
    missing = _MISSING if kind is Kind.CODE else _MISSING_UNLESS_CODE
    read = _reader(kind, texts, known)
    return [None if text.lower() in missing else _attempt(read, text) for text in texts]


def tidy(text: str) -> str:
    """Without stray spaces, or the quotes and ="..." that keep a value as text."""
    if text.isascii() and text.isalnum():
        return text
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).split())
    quoted = re.fullmatch(r"""=?"(.*)"|'(.*?)'?""", text)
    return (quoted[1] or quoted[2] or "").strip() if quoted else text


def _attempt(read: Callable[[str], Value], text: str) -> Value | Unreadable:
    try:
        return read(text)
    except (ValueError, KeyError):
        return Unreadable()


def _reader(kind: Kind, texts: list[str], known: Sequence[str]) -> Callable[[str], Value]:
    match kind:
        case Kind.ID:
            return _identifier
        case Kind.CODE | Kind.CATEGORY:
            usual = {fold(name): name for name in known} | {name: name for name in known}
            return partial(_code if kind is Kind.CODE else _category, usual=usual)
        case Kind.BAND:
            return _band
        case Kind.YES_NO:
            return lambda text: {True: "Y", False: "N", None: text}[_TRUTH.get(text.lower())]
        case Kind.FLAG:
            return lambda text: float(_TRUTH[text.lower()] if text.lower() in _TRUTH else _bit(text))
        case Kind.WHOLE:
            return partial(_whole, among_plain=_any_plain(texts))
        case Kind.NUMBER:
            return lambda text: _number(text.removesuffix("%").rstrip())
        case Kind.DAY | Kind.DATE:
            return partial(_day, among_plain=_any_plain(texts), day_first=day_comes_first(texts))
        case Kind.MARK | Kind.TEXT:
            return str


def _identifier(text: str) -> str:
    """Leading zeros stay. What a numeric type added goes: 11391.0, 11,391 and R's 1e+05."""
    if text.isalnum():
        return text
    if found := re.fullmatch(r"\d(?:[.,](\d+))?E\+(\d\d?)", text):
        if len(found[1] or "") < int(found[2]):
            raise ValueError("a spreadsheet has rounded it")
        text = text.lower().replace(",", ".")
    if re.fullmatch(r"\d(\.\d+)?e\+(0?\d|1[0-4])", text):
        return str(int(Decimal(text)))
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.0+)?", text):
        text = text.replace(",", "")
    if _SPACED.fullmatch(text):
        text = text.replace(" ", "")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def _code(text: str, usual: dict[str, str]) -> str:
    text = text.upper() if re.fullmatch(r"\d{4}[a-l]", text) else re.sub(r"^(\d+)\.0$", r"\1", text)
    return usual.get(text) or usual.get(fold(text), text)


def _category(text: str, usual: dict[str, str]) -> str:
    return usual.get(text) or usual.get(_SYNONYMS.get(fold(text), fold(text)), text)


def _band(text: str) -> str:
    """Of the ten bands, 10-20 is the one that a spreadsheet takes for a date: October 20th, or 2020."""
    if band := re.fullmatch(r"(\d{1,2}) ?%? ?(?:[-\u2013]|to) ?(\d{2,3}) ?%?", text):
        return f"{int(band[1])}-{int(band[2])}%"
    parts = re.findall(r"\d+|[^\W\d]+", from_serial(text).lower())
    october = any(re.fullmatch(r"10|o[ck]t\w*|ott\w*|out\w*", part) for part in parts)
    return "10-20%" if october and {"20", "2020"} & set(parts) else text


def _number(text: str) -> float:
    text = text.replace(",", ".").replace("\u2212", "-")
    if not _NUMBER.fullmatch(text) or abs(float(text)) > _LARGEST:
        raise ValueError(text)
    return float(text) + 0.0


def _any_plain(texts: list[str]) -> bool:
    return any(text.lstrip("-").isdigit() for text in texts)


def _whole(text: str, among_plain: bool) -> float:
    """6,977 can only be thousands. 4.000 is four if its column always has decimals, or else ambiguous."""
    if _SPACED.fullmatch(text):
        text = text.replace(" ", "")
    if among_plain and _GROUPED.fullmatch(text):
        if text.endswith("000") or "." in text:
            raise ValueError("thousands or decimals")
        text = text.replace(",", "")
    if not (number := _number(text)).is_integer():
        raise ValueError(text)
    return number


def _bit(text: str) -> bool:
    return {0.0: False, 1.0: True}[_number(text)]


def _day(text: str, among_plain: bool, day_first: bool | None) -> float:
    """A count of days as it is, and a calendar date as its ordinal."""
    try:
        return float(read_date(text, day_first).toordinal())
    except ValueError:
        if (days := _whole(text, among_plain)) >= FIRST_DATE:
            raise
        return days


def _read_days(raw: pa.Table, table: Table, time_zone: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each column of days or dates, the ordinal or day of its distinct texts, and which are unreadable.

    The columns are read together, since one may show how the others are written.
    """
    names = [column.name for column in table.columns if column.kind in (Kind.DAY, Kind.DATE)]
    distinct = [raw[name].combine_chunks().dictionary for name in names]
    texts = pd.Series(pa.chunked_array(distinct, pa.string()), dtype="str")
    is_untidy = ~texts.str.fullmatch(r"([\w+-][\w:.+-]*( [\w:.+-]+)*)?") if names else texts.notna()
    texts[is_untidy] = [tidy(text) for text in texts[is_untidy]]
    values = read_timestamps(texts, time_zone)
    rest = np.flatnonzero(np.isnan(values))
    read = read_values(texts.iloc[rest].tolist(), Kind.DAY)
    is_unreadable = np.zeros(len(texts), bool)
    is_unreadable[rest] = [isinstance(value, Unreadable) for value in read]
    values[rest] = [value if isinstance(value, float) else np.nan for value in read]
    values[(values == EPOCH) | ((values == 0) & texts.str.fullmatch(UNIX_TIME).any())] = np.nan
    ends = np.cumsum([len(column) for column in distinct], dtype=int)
    return dict(
        zip(names, zip(np.split(values, ends), np.split(is_unreadable, ends), strict=True), strict=False)
    )


def _read_column(
    texts: pa.Array, kind: Kind, known: Sequence[str], days: tuple[np.ndarray, np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The value of each distinct text, missing if it has none, and which of them are unreadable."""
    if days is None:
        read = read_values(texts.to_pylist(), kind, known)
        is_unreadable = np.array([isinstance(value, Unreadable) for value in read], bool)
        return np.where(is_unreadable, np.array(None), np.array(read, object)), is_unreadable
    if kind is Kind.DAY:
        return days
    dates = [str(date.fromordinal(int(day))) if day >= FIRST_DATE else None for day in days[0]]
    return np.array(dates, object), days[1] | (days[0] < FIRST_DATE)


@dataclass(frozen=True)
class RowBatch:
    """Some rows of a table, as they were sent and as they were read."""

    table: Table
    raw: pa.Table
    rows: pd.DataFrame
    """Numbers as floats, text as categoricals with sorted categories, and the FAULTS."""

    @classmethod
    def read(
        cls, raw: pa.Table, table: Table, spellings: Mapping[str, Sequence[str]], time_zone: str = "UTC"
    ) -> "RowBatch":
        """Each distinct text is read once, which is what makes tolerant reading of 100M rows cheap."""
        names = [column.name for column in table.columns]
        sound = pd.Categorical.from_codes(np.full(len(raw), -1, np.int8), pd.Index(names))
        columns: dict[str, Any] = {}
        faults, days = [], _read_days(raw, table, time_zone)
        for column in table.columns:
            cells = raw[column.name].combine_chunks()
            codes = cells.indices.to_numpy()
            known = spellings.get(column.name, ())
            values, is_unreadable = _read_column(cells.dictionary, column.kind, known, days.get(column.name))
            is_blank = pd.isna(values)
            is_missing = is_blank & ~is_unreadable & (not column.blank and not column.inferred)
            for fault, where in (("unreadable", is_unreadable), ("missing", is_missing)):
                if where.any():
                    faults.append((fault, column.name, where[codes]))
            if column.default is not None:
                values = np.where(is_blank, np.array(column.default, object), values)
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

    @property
    def files(self) -> pd.Series:
        return self.raw["file"].to_pandas().rename("file")

    def only(self, kept: np.ndarray) -> "RowBatch":
        if kept.all():
            return self
        return RowBatch(self.table, self.raw.filter(kept), self.rows[kept].reset_index(drop=True))

    def text(self, positions: np.ndarray) -> pd.DataFrame:
        """These rows as they were sent, with `file` and `row`."""
        rows = self.raw.take(positions)
        return pd.DataFrame({name: rows[name].to_pylist() for name in rows.column_names})

    def examples(self, positions: np.ndarray) -> tuple[FaultyRow, ...]:
        rows = self.raw.take(positions).to_pylist()
        return tuple(FaultyRow(row.pop("file"), row.pop("row"), row) for row in rows)
