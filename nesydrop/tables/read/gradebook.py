"""A gradebook's rows, as attempts with a day and a mark out of 100."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nesydrop.tables.read.values import RowBatch, read_values
from nesydrop.tables.schema import Kind

WORK = ["id_assessment", "id_student"]
BONUS = 100
"""Marks this far beyond either end of 0 to 100 are bonuses and penalties. Any further is a fault."""
UNMARKED = -1
"""Moodle's mark for work that has none yet."""
BANKED_DAY = -1
_EXCUSED = ("ex", "excused", "excluded", "exempt")


def read_marks(batch: RowBatch, max_score: np.ndarray, letters: Mapping[str, float | None]) -> None:
    """Put `score` on 0 to 100, and add `excused`, `graded` and `points`.

    `points` is a mark that was sent as a bare number, out of 100 if it has a `max_score`, with any bonus.
    """
    rows, grades = batch.rows, {name.casefold(): mark for name, mark in letters.items()}
    texts = pd.Series([*rows.score.cat.categories, ""], dtype="str").str.casefold()
    texts = texts.str.replace("[\u2212\u2013]", "-", regex=True)
    parts = texts.str.partition("/")
    mark, out_of = (_numbers(parts[at]) for at in (0, 2))
    is_letter, is_share = texts.isin(grades), parts[1] == "/"
    percent = (100 * mark / out_of.where(out_of > 0)).where(is_share, mark.where(texts.str.endswith("%")))
    distinct = pd.DataFrame(
        {
            "percent": percent.mask(is_letter, texts.map(grades).astype(float)),
            "points": mark.where(percent.isna() & ~is_letter & ~is_share),
            "letter": is_letter,
            "excused": texts.isin(_EXCUSED),
            "blank": texts == "",
        }
    )
    read = distinct.iloc[rows.score.cat.codes].set_axis(rows.index)
    is_number = read.percent.notna() | read.points.notna()
    batch.mark("unreadable", "score", ~(is_number | read.letter | read.excused | read.blank).to_numpy())
    # Work that is worth no points has no mark to speak of.
    scale = np.where(max_score == 0, np.nan, np.nan_to_num(max_score, nan=100))
    rows["points"] = (read.points.mask(read.points == UNMARKED) * (100 / scale)).round(6)
    score = read.percent.round(6).fillna(rows.points)
    rows["score"] = score.mask(score.between(-BONUS, 100 + BONUS), score.clip(0, 100))
    rows["excused"] = read.excused
    # Learning systems write a 0, with no date, for work that never came.
    rows["graded"] = (read.letter | (read.points > 0) | (read.percent > 0)) & (rows.score != 0)


def date_undated(rows: pd.DataFrame, deadline: np.ndarray, last_day: np.ndarray) -> None:
    """Work that was marked but has no date counts as handed in on its deadline, or when marked if sooner.

    Without either it goes on the course's last day, since any other might make its mark known early.
    """
    deadline = np.where((deadline >= 0) & (deadline <= last_day), deadline, np.nan)
    day = np.fmin(deadline, rows.date_marked)
    day = np.where(rows.is_banked == 1, BANKED_DAY, np.where(np.isnan(day), last_day, day))
    is_undated = rows.date_submitted.isna() & (rows.unreadable != "date_submitted")
    rows["date_submitted"] = rows.date_submitted.mask(is_undated & (rows.graded | (rows.is_banked == 1)), day)


def in_order(attempts: pd.DataFrame) -> pd.DataFrame:
    """Oldest first. Of attempts that no day tells apart, the last to be marked stays, or else the best."""
    days = ["cohort", *WORK, "date_submitted", "date_marked"]
    if attempts.duplicated(WORK).any():
        attempts = attempts.assign(has_mark=attempts.score.notna())
        attempts = attempts.sort_values(["has_mark", "moment", "score", "is_banked"], na_position="first")
        attempts = attempts.drop_duplicates(days, keep="last")
    return attempts.sort_values(days, ignore_index=True)


def merged_deadlines(*parts: pd.DataFrame) -> pd.DataFrame:
    """One row for each student and assessment, with the most lenient of their terms."""
    key = ["cohort", *WORK]
    rows = pd.concat(part.reindex(columns=[*key, "date", "excused"]) for part in parts)
    rows = rows.astype({"cohort": int, "date": float, "excused": float} | dict.fromkeys(WORK, "str"))
    return rows[rows.date.notna() | (rows.excused == 1)].groupby(key, as_index=False).max()


def _numbers(texts: pd.Series) -> pd.Series:
    values = read_values(texts.tolist(), Kind.NUMBER)
    return pd.Series([value if isinstance(value, float) else np.nan for value in values], dtype=float)
