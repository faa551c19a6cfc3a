"""Value parsing: from the text that spreadsheets, R, pandas and databases write, to what was meant."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nesydrop.tables.schema import Kind, Table, fold
from nesydrop.tables.validate.findings import FaultyRow

Value = str | float | None


class Unreadable:
    """Stands for text that is not a value of its column's kind."""


_MISSING = frozenset(("", "?", "\\n", "null", "(null)", "[null]", "<null>", "nan", "<na>", "#n/a", "n/a"))
_MISSING_UNLESS_CODE = _MISSING | {"na", "none", "nat", ".", "-", "--"}
_TRUTH = dict.fromkeys(("y", "yes", "t", "true", "1", "1.0", "1,0", "-1"), True) | dict.fromkeys(
    ("n", "no", "f", "false", "0", "0.0", "0,0"), False
)
_SYNONYMS = {"male": "m", "female": "f", "passed": "pass", "failed": "fail", "withdrew": "withdrawn"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
_SPACED = re.compile(r"-?[1-9]\d{0,2}( \d{3})+")
_LARGEST = 1e9
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})" + _TIME)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FAULTS = ("unreadable", "missing", "unmatched", "repeated")
"""Columns added for the suites to check. Each is null, or names the row's column that has that fault."""
_NUMERIC = (Kind.WHOLE, Kind.NUMBER, Kind.FLAG)


def read_values(texts: Sequence[str], kind: Kind, known: Sequence[str] = ()) -> list[Value | Unreadable]:
    """The value of each of a column's distinct texts; None if it is blank.

    `known` are the usual spellings of the column's categories or codes.
    """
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
            return partial(_whole, among_plain=any(text.lstrip("-").isdigit() for text in texts))
        case Kind.NUMBER:
            return lambda text: _number(text.removesuffix("%").rstrip())
        case Kind.DATE:
            return partial(_date, day_first=_day_comes_first(texts))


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
    parts = re.findall(r"\d+|[^\W\d]+", _from_serial(text).lower())
    october = any(re.fullmatch(r"10|o[ck]t\w*|ott\w*|out\w*", part) for part in parts)
    return "10-20%" if october and {"20", "2020"} & set(parts) else text


def _from_serial(text: str) -> str:
    """A spreadsheet's count of days, as a date. Other text is unchanged."""
    serial = re.fullmatch(r"([345]\d{4})(\.0)?", text)
    return str(date(1899, 12, 30) + timedelta(days=int(serial[1]))) if serial else text


def _number(text: str) -> float:
    text = text.replace(",", ".").replace("\u2212", "-")
    if not _NUMBER.fullmatch(text) or abs(float(text)) > _LARGEST:
        raise ValueError(text)
    return float(text) + 0.0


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


def _day_comes_first(texts: list[str]) -> bool | None:
    """Settled by any date in the column that can be read only one way."""
    dates = [found for text in texts if (found := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in dates)
    return day_first if day_first != any(int(found[3]) > 12 for found in dates) else None


def _date(text: str, day_first: bool | None) -> str:
    text = _from_serial(text)
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)" + _TIME + r"|(\d{4})(\d\d)(\d\d)", text):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := _YEAR_LAST.fullmatch(text):
        year, month, day = int(found[4]), int(found[1]), int(found[3])
        if day_first is None and day != month:
            raise ValueError("day and month are ambiguous")
        month, day = (day, month) if day_first else (month, day)
    elif found := re.fullmatch(r"(?=.*\b(\d\d?)\b)(?=.*\b([a-z]{3})[a-z]*\b).*\b(\d{4})", text.lower()):
        year, month, day = int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1])
    else:
        raise ValueError(text)
    if not 1900 <= year <= 2200:
        raise ValueError(text)
    return date(year, month, day).isoformat()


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
