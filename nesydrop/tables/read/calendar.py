"""Each cohort's calendar, and the other tables' dates as days of it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course
from nesydrop.tables.feeds import LEAD_DAYS
from nesydrop.tables.read.dates import FIRST_DATE
from nesydrop.tables.read.values import RowBatch
from nesydrop.tables.schema import Kind

DEADLINE_DAYS = (-366, 1500)
"""A copied course may keep deadlines from years before. They are only misdated, so are moved within this."""
_LONGEST_NAME = 80


def fill_calendar(courses: RowBatch) -> None:
    """Fill a blank start from the presentation's name, and a blank length from the end date."""
    rows = courses.rows
    named = rows.code_presentation.astype("str").str.extract(r"^((?:19|2[01])\d\d)([A-L])$").dropna()
    implied = pd.Series({at: f"{y}-{ord(m) - 64:02}-01" for at, y, m in named.itertuples()}, dtype="str")
    rows["start_date"] = rows.start_date.astype("str").fillna(implied)
    span = pd.to_datetime(rows.end_date.astype("str")) - pd.to_datetime(rows.start_date)
    rows["module_presentation_length"] = rows.module_presentation_length.fillna(span.dt.days)
    for name in ("start_date", "module_presentation_length"):
        courses.mark("missing", name, rows[name].isna().to_numpy())
    # Names become folders, so A_B in C and a in B_C would be the same cohort.
    names = (rows.code_module.astype("str") + "_" + rows.code_presentation.astype("str")).fillna("")
    courses.mark("repeated", "code_module", names.str.casefold().duplicated().to_numpy())
    courses.mark(
        "unreadable", "code_module", np.array([len(n.encode()) > _LONGEST_NAME for n in names], bool)
    )


def courses_of(rows: pd.DataFrame) -> list[Course]:
    columns = rows[["code_module", "code_presentation", "start_date", "module_presentation_length"]]
    return [
        Course(module, presentation, date.fromisoformat(start), int(length))
        for module, presentation, start, length in columns.itertuples(index=False)
    ]


def with_closures(courses: list[Course], closures: pd.DataFrame) -> list[Course]:
    """Each course with the closures that touch it. A blank module or presentation stands for all."""
    if closures.empty:
        return courses
    first, last = (
        np.array([date.fromisoformat(day).toordinal() for day in closures[name]])
        for name in ("start_date", "end_date")
    )
    module, presentation = (
        closures[name].astype("str").fillna("").to_numpy(str) for name in ("code_module", "code_presentation")
    )

    def closed(course: Course) -> Course:
        start, spans = course.start.toordinal(), list[tuple[int, int]]()
        applies = np.isin(module, ["", course.module]) & np.isin(presentation, ["", course.presentation])
        applies &= (first <= last) & (last >= start - LEAD_DAYS) & (first <= start + course.length)
        for begins, ends in sorted(np.column_stack([first[applies], last[applies]]).tolist()):
            if spans and begins - start <= spans[-1][1] + 1:
                spans[-1] = spans[-1][0], max(spans[-1][1], ends - start)
            else:
                spans.append((begins - start, ends - start))
        return replace(course, closures=tuple(spans))

    return [closed(course) for course in courses]


def count_days(batch: RowBatch, starts: Sequence[int]) -> None:
    """Turn calendar dates into days from the start of each row's `cohort`. `starts` are ordinals."""
    rows = batch.rows
    for column in batch.table.columns:
        if (
            column.kind is Kind.DAY
            and (is_date := (values := rows[column.name].to_numpy()) >= FIRST_DATE).any()
        ):
            days = np.floor(values) - np.append(starts, np.nan)[rows.cohort]
            if batch.table.name == "assessments":
                days = days.clip(*DEADLINE_DAYS)
            rows[column.name] = np.where(is_date, days, values)
