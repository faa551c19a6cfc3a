"""The service's figures: what became of its cases, and whether it keeps up. None is a measure of effect."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nesydrop.evaluation.effect import Trial, analyse_trial
from nesydrop.evaluation.fairness import ATTRIBUTES, groups_of
from nesydrop.interventions.cases import CASE_COLUMNS, Ledger, cohort_names
from nesydrop.interventions.terms import REACHED, Ending, Queue
from nesydrop.tables.dataset import CohortTables, Dataset

REPORTED_DAYS = 365
RETURN_DAYS = 14
FEWEST_PEOPLE = 10
"""A row or share with fewer people behind it is not shown."""


@dataclass(frozen=True)
class CaseFigures:
    opened: int
    answered: int
    lapsed: int
    still_open: int
    median_days_to_contact: float | None
    """From the day on which the list was read to staff's first record."""
    studied_after_contact: float | None
    """Among those reached at least `RETURN_DAYS` ago, the share who clicked or handed in work by then."""


@dataclass(frozen=True)
class Backlog:
    """The tutors' queue in a period, and as the period's last night left it."""

    places: int
    raised: int
    waiting: int
    open: int
    overdue: int


@dataclass(frozen=True)
class QueueFigures:
    total: CaseFigures
    outcomes: dict[str, int]
    breakdowns: dict[str, dict[str, CaseFigures | None]]
    """By `week`, `module` and each of the audit's attributes. None is too few people."""


@dataclass(frozen=True)
class Impact:
    as_of: date
    since: date
    queues: dict[str, QueueFigures]
    backlog: dict[str, dict[str, Backlog | None]]
    """By `week` and by `module`."""
    trial: Trial | None


def measure_impact(
    ledger: Ledger, dataset: Dataset, as_of: date, data_until: date
) -> tuple[Impact, pd.DataFrame]:
    """The figures of the last year's cases, and a row for every case. `dataset` reaches `data_until`."""
    since, every = as_of - timedelta(REPORTED_DAYS), ledger.cases(as_of.isoformat())
    every = every[CASE_COLUMNS].sort_values(["opened_on", "case_id"], ignore_index=True)
    cases = every[every.opened_on > since.isoformat()]
    cases = cases.assign(cohort=cohort_names(cases), week=_week(cases.opened_on), module=cases.code_module)
    opened, answered = (
        pd.to_datetime(days, errors="coerce") for days in (cases.opened_on, cases.answered_on)
    )
    cases["days_to_contact"] = ((answered - opened).dt.days - 1).clip(lower=0)
    found = [*_from_tables(cases, dataset, min(as_of, data_until))]
    cases = cases.join(pd.concat(found) if found else pd.DataFrame(columns=[*ATTRIBUTES, "studied"]))
    is_raised = cases.raised_on != ""
    queues = {Queue.TUTOR.value: _queue(cases[is_raised]), Queue.CHECK_IN.value: _queue(cases[~is_raised])}

    nights = ledger.places[ledger.places.as_of.between(since.isoformat(), as_of.isoformat(), "right")]
    nights = nights.assign(week=_week(nights.as_of), module=nights.code_module).query("students > 0")
    backlog = {
        by: {str(key): _backlog(rows) for key, rows in nights.groupby(by)} for by in ("week", "module")
    }
    return Impact(as_of, since, queues, backlog, analyse_trial(ledger, dataset, as_of)), every


def _week(nights: pd.Series) -> pd.Series:
    """The Monday of the week in which each night's list is read."""
    read_on = pd.to_datetime(nights) + pd.Timedelta(days=1)
    return (read_on - pd.to_timedelta(read_on.dt.day_of_week, unit="D")).dt.strftime("%Y-%m-%d")


def _from_tables(cases: pd.DataFrame, dataset: Dataset, until: date) -> Iterator[pd.DataFrame]:
    """Each case's attributes, and whether the student `studied` after contact, a cohort at a time."""
    known = {course.name for course in dataset.courses}
    for cohort, rows in cases.groupby("cohort"):
        if cohort in known:
            tables = dataset.cohort(str(cohort))
            attributes = rows[["id_student"]].join(tables.student_info.set_index("id_student"), "id_student")
            yield attributes[list(ATTRIBUTES)].astype(object).assign(studied=_studied(rows, tables, until))


def _studied(cases: pd.DataFrame, tables: CohortTables, until: date) -> pd.Series:
    course, clicks, work = tables.course, tables.student_vle, tables.student_assessment
    reached = cases[cases.outcome.isin(REACHED)]
    day = (pd.to_datetime(reached.answered_on) - pd.Timestamp(course.start)).dt.days
    day = day[day + RETURN_DAYS <= min(course.day_of(until), course.length if len(clicks) else -np.inf)]
    active = pd.concat(
        [
            clicks.loc[clicks.sum_click > 0, ["id_student", "date"]]
            .drop_duplicates()
            .astype({"id_student": "str"}),
            work.loc[~work.is_banked, ["id_student", "date_submitted"]].rename(
                columns={"date_submitted": "date"}
            ),
        ]
    )
    pairs = reached.loc[day.index, ["id_student"]].assign(case=day.index, day=day).merge(active)
    studied = pairs.case[(pairs.date - pairs.day).between(0, RETURN_DAYS)]
    return pd.Series(day.index.isin(studied), day.index, float)


def _queue(cases: pd.DataFrame) -> QueueFigures:
    keys = {"week": cases.week, "module": cases.module} | {
        name: groups_of(cases, name) for name in ATTRIBUTES
    }
    return QueueFigures(
        total=_figures(cases),
        outcomes={str(name): int(count) for name, count in cases.outcome.value_counts().items() if name},
        breakdowns={name: _breakdown(cases, groups) for name, groups in keys.items()},
    )


def _breakdown(cases: pd.DataFrame, groups: pd.Series) -> dict[str, CaseFigures | None]:
    """Rows are hidden, smallest first, until taking the rest from the total gives away no small group."""
    grouped = cases.groupby(groups, observed=True)
    hidden, people = set(), 0
    for name, size in grouped.id_student.nunique().sort_values().items():
        if size < FEWEST_PEOPLE or 0 < people < FEWEST_PEOPLE:
            hidden.add(name)
            people += size
    return {str(name): None if name in hidden else _figures(rows) for name, rows in grouped}


def _figures(cases: pd.DataFrame) -> CaseFigures:
    waits, studied = cases.dropna(subset="days_to_contact"), cases.dropna(subset="studied")
    return CaseFigures(
        opened=len(cases),
        answered=len(waits),
        lapsed=int((cases.outcome == Ending.LAPSED).sum()),
        still_open=int((cases.outcome == "").sum()),
        median_days_to_contact=float(waits.days_to_contact.median()) if len(waits) else None,
        studied_after_contact=(
            float(studied.studied.mean()) if studied.id_student.nunique() >= FEWEST_PEOPLE else None
        ),
    )


def _backlog(nights: pd.DataFrame) -> Backlog | None:
    last = nights[nights.as_of == nights.as_of.max()]
    if last.students.sum() < FEWEST_PEOPLE:
        return None
    counts = (int(last[name].sum()) for name in ("waiting", "open", "overdue"))
    return Backlog(round(nights.earned.sum()), int(nights.raised.sum()), *counts)
