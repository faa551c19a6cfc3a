"""Dates and timestamps, from their text to days of the institution's calendar."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pandas as pd

FIRST_DATE, LAST_DATE = date(1900, 1, 1).toordinal(), date(2200, 12, 31).toordinal()
"""A column of days holds a calendar date as its ordinal, which no count from a course's start comes near."""
EPOCH = date(1970, 1, 1).toordinal()
"""Where a system writes 0 for a time that is not set, it arrives as this date."""
UNIX_TIME = r"\d{9,10}(?:\.\d+)?|\d{12,13}(?:\.0+)?|\d(?:\.\d+)?e\+(?:0?9|12)"

YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})"
_STAMP = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)"
_TIME = r"(?:,?[ T]\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm])?)?"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)" + _TIME + r"|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(YEAR_LAST + _TIME)
_MONTH_NAMED = re.compile(r"(?=.*?\b(\d\d?)\b)(?=.*\b([a-z]{3})[a-z]*\b).*\b(\d{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_timestamps(texts: pd.Series, time_zone: str) -> np.ndarray:
    """ISO and Unix timestamps as ordinals with a fraction of the day, and NaN for any other text.

    One that names no zone is on the institution's clock already. A log has millions, so none is read alone.
    """
    moments = np.full(len(texts), np.nan)
    for pattern in (_STAMP, _STAMP + _ZONE, UNIX_TIME):
        if not (found := texts.str.fullmatch(pattern).to_numpy(bool)).any():
            continue
        if pattern is UNIX_TIME:
            counts = texts[found].astype(float)
            stamps = pd.to_datetime(counts.where(counts < 1e11, counts / 1000) // 1, unit="s", utc=True)
        else:
            iso = texts[found].str.replace(r" ?UTC", "Z", regex=True)
            stamps = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
        is_unset = stamps == pd.Timestamp(0, tz="UTC")
        clock = stamps.dt.tz_convert("UTC" if pattern is _STAMP else time_zone).dt.tz_localize(None)
        days = (clock.dt.as_unit("s") - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
        moments[found] = EPOCH + days.mask(is_unset, 0)
    return np.where((moments >= FIRST_DATE) & (moments <= LAST_DATE), moments, np.nan)


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Settled by any of these dates that can be read only one way."""
    dates = [found for text in texts if (found := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in dates)
    return day_first if day_first != any(int(found[3]) > 12 for found in dates) else None


def from_serial(text: str) -> str:
    """A spreadsheet's count of days, as a date. Other text is unchanged."""
    serial = re.fullmatch(r"([345]\d{4})([.,]\d+)?", text)
    return str(date(1899, 12, 30) + timedelta(days=int(serial[1]))) if serial else text


def read_date(text: str, day_first: bool | None) -> date:
    text = from_serial(text)
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in found.groups() if part)
    elif found := _YEAR_LAST.fullmatch(text):
        year, month, day = int(found[4]), int(found[1]), int(found[3])
        if day_first is None and day != month:
            raise ValueError("day and month are ambiguous")
        month, day = (day, month) if day_first else (month, day)
    elif found := _MONTH_NAMED.fullmatch(re.sub(_TIME + "$", "", text).lower()):
        year, month, day = int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1])
    else:
        raise ValueError(text)
    if not FIRST_DATE <= date(year, month, day).toordinal() <= LAST_DATE:
        raise ValueError(text)
    return date(year, month, day)
