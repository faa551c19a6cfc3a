"""The export: from an institution's database to a drop, with a file for each day of its log."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path
from typing import TypedDict
from zoneinfo import ZoneInfo

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.arrival import DATE
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.drops import MARKER
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Store, open_store
from nesydrop.shipped import shipped
from nesydrop.tables.feeds import LEAD_DAYS
from nesydrop.tables.read.table_file import read_table_file
from nesydrop.tables.schema import COHORT, COHORT_COLUMNS, STUDENT, TABLES, Column, Kind, Table
from nesydrop.tables.sources import history
from nesydrop.tables.sources.database import URL, Source, SourceDown, open_source
from nesydrop.tables.sources.history import ENROLMENT, JOINED, LEFT, RESOURCE, WORK, Tables, is_in
from nesydrop.tables.validate.findings import listed

log = logging.getLogger(__name__)

LOG = "studentVle"
VISIT = [*ENROLMENT, "id_site"]
NEEDED = {
    "courses": [*COHORT, "start_date", "end_date"],
    "assessments": [*COHORT, "id_assessment"],
    "vle": RESOURCE,
    "studentInfo": [*ENROLMENT, "final_result"],
    "studentRegistration": [*ENROLMENT, JOINED, LEFT],
    "studentAssessment": WORK,
    LOG: [*VISIT, "date", "sum_click"],
}
"""The queries that a source must have, and the columns that the export itself works with."""
OUTCOMES = Table(
    "outcomes",
    (
        *COHORT_COLUMNS,
        STUDENT,
        Column("final_result", Kind.CATEGORY, blank=True),
        Column(LEFT, Kind.DATE, blank=True, optional=True),
    ),
)
LATE_DAYS = 3
"""Days of the log that are asked for again, for rows that arrived late."""
STATE = ".export.json"
UNFINISHED = "courses.parquet.part"
"""While it is there, ingest takes the drop for one that is still being uploaded."""


class Exported(TypedDict):
    drop: str
    cohorts: int
    enrolments: int
    since: str
    """The first day of the log that was asked for."""


def export(
    workspace: Workspace, source: str, drop: str, as_of: date, outcomes: Path | None = None
) -> Exported:
    """Bring `drop` up to `as_of`. Nothing in it changes until every query has succeeded."""
    if DATE in drop:
        raise NesyDropError(f"An export builds on the last one, so {drop} must be one place, without {DATE}.")
    if not outcomes and (named := workspace.settings.operations.outcomes):
        outcomes = workspace.root / named
    folder, target = _source_folder(workspace, source), open_store(drop)
    state = target.read_json(STATE)
    if state is None and target.list():
        raise NesyDropError(f"{drop} holds files that no export wrote. Choose an empty folder.")
    through = date.fromisoformat(state["through"]) if state and state["through"] else None
    zone = ZoneInfo(workspace.settings.operations.time_zone)
    with workspace.scratch() as scratch:
        staged, old = (
            scratch / "drop",
            {name: rows for name in TABLES if (rows := _read(target, name)) is not None},
        )
        (staged / LOG).mkdir(parents=True)
        try:
            with open_source(folder, os.environ.get(URL), zone, as_of) as database:
                since = _first_day(_queried(database, "courses", as_of), old, through and min(through, as_of))
                names = [name for name in TABLES if name != LOG and (name in NEEDED or database.has(name))]
                tables = history.with_history(
                    {name: _queried(database, name, since) for name in names}, old, as_of
                )
                days = _spill(_visits(database, since, tables), scratch)
        except SourceDown as outage:
            raise ServiceDown(str(outage)) from None
        if outcomes:
            tables = history.with_outcomes(tables, _read_outcomes(outcomes, tables, workspace))
        for day, parts in sorted(days.items()):
            visits = _write_day(day, parts, target, staged)
            unlisted = visits.loc[~is_in(visits, tables["vle"], RESOURCE), RESOURCE].drop_duplicates()
            tables["vle"] = pd.concat([tables["vle"], unlisted])  # Deleted before the first export.
        for name, rows in tables.items():
            rows.sort_values(list(rows)).to_parquet(staged / f"{name}.parquet", index=False)
        for path in folder.glob("*.csv"):
            shutil.copy(path, staged)

        if "://" not in drop:
            Path(target.url()).mkdir(mode=0o700, parents=True, exist_ok=True)
        target.write_json(STATE, state or {"through": None})
        target.write(UNFINISHED, b"")
        target.upload(staged, "")
        written = sorted(path.name for path in staged.iterdir() if path.is_file())
    target.remove(set((state or {}).get("written", ())) - set(written))  # Their query or file has gone.
    target.write_json(STATE, {"through": max(as_of, through or as_of).isoformat(), "written": written})
    target.remove([UNFINISHED])
    target.write(MARKER, b"")
    counts = len(tables["courses"]), len(tables["studentInfo"])
    log.info("Exported %s cohorts and %s enrolments, with the log from %s to %s.", *counts, since, as_of)
    return {"drop": target.url(), "cohorts": counts[0], "enrolments": counts[1], "since": since.isoformat()}


def _source_folder(workspace: Workspace, source: str) -> Path:
    for folder in (
        workspace.root / "sources" / source,
        shipped() / "sources" / source,
        Path(source),
        workspace.root / source,
    ):
        if (folder / "courses.sql").is_file():
            return folder
    raise NesyDropError(f"Expected moodle, canvas, or a folder with a courses.sql in it, got {source!r}.")


def _read(drop: Store, name: str) -> pd.DataFrame | None:
    content = drop.read(f"{name}.parquet")
    return pd.read_parquet(BytesIO(content)) if content else None


def _checked(rows: pd.DataFrame, table: str) -> pd.DataFrame:
    if missing := [name for name in NEEDED.get(table, ()) if name not in rows]:
        raise NesyDropError(f"{table}.sql must give {', '.join(missing)}. It gives {', '.join(rows)}.")
    for name in {"start_date", "end_date", JOINED, LEFT, "date"} & set(NEEDED.get(table, ())):
        if not rows[name].dropna().str.match(r"\d{4}-\d\d-\d\d").all():
            raise NesyDropError(f"{table}.sql must give {name} as a date or a timestamp.")
    return rows


def _queried(database: Source, table: str, since: date) -> pd.DataFrame:
    return _checked(database.table(table, since), table)


def _first_day(courses: pd.DataFrame, old: Tables, through: date | None) -> date:
    """From a few days before the last export, or from before the start of a cohort that it lacked."""
    if courses.empty:
        raise NesyDropError(f"courses.sql gives no course. Check its conditions, and the database at {URL}.")
    new = courses[~is_in(courses, old["courses"], COHORT)] if through else courses
    days = [date.fromisoformat(start[:10]) - timedelta(LEAD_DAYS) for start in new.start_date.dropna()]
    return min([*days, through - timedelta(LATE_DAYS)] if through else days)


def _visits(database: Source, since: date, tables: Tables) -> Iterator[pd.DataFrame]:
    """Students' clicks, by day. Only a cohort's own days count: a reused course holds earlier terms too."""
    days = history.course_days(tables["courses"])
    days["start"] = (pd.to_datetime(days.start) - pd.Timedelta(days=LEAD_DAYS)).dt.strftime("%Y-%m-%d")
    students = tables["studentInfo"][ENROLMENT].drop_duplicates().merge(days, on=COHORT)
    for rows in database.batches(LOG, since):
        rows = _checked(rows, LOG).assign(date=rows.date.str[:10], sum_click=rows.sum_click.astype(float))
        rows = rows.groupby([*VISIT, "date"], as_index=False, sort=False).sum_click.sum()
        rows = rows[rows.date.between(since.isoformat(), database.as_of.isoformat())].merge(
            students, on=ENROLMENT
        )
        yield rows.loc[rows.date.between(rows.start, rows.end), NEEDED[LOG]]


def _spill(batches: Iterable[pd.DataFrame], scratch: Path) -> dict[str, list[Path]]:
    """Each day's rows in files of their own, so that memory never holds more than a day."""
    days: dict[str, list[Path]] = {}
    for number, batch in enumerate(batches):
        for day, rows in batch.groupby("date"):
            rows.to_feather(path := scratch / f"{day}-{number}")
            days.setdefault(day, []).append(path)
    return days


def _write_day(day: str, parts: list[Path], drop: Store, staged: Path) -> pd.DataFrame:
    """No count falls, as the source may have purged part of the day. An unchanged file is left alone."""
    name, key = f"{LOG}/{LOG}_{day}", [*VISIT, "date"]
    rows = pd.concat(map(pd.read_feather, parts)).groupby(key, as_index=False).sum_click.sum()
    if (before := _read(drop, name)) is not None:
        rows = pd.concat([before, rows]).groupby(key, as_index=False).sum_click.max()
    rows = rows.astype({"sum_click": int})
    if before is None or not rows.equals(before):
        rows.to_parquet(staged / f"{name}.parquet", index=False)
    return rows


def _read_outcomes(path: Path, tables: Tables, workspace: Workspace) -> pd.DataFrame:
    rows, faults = read_table_file(path, OUTCOMES, {}, workspace.settings.tables)
    if faults:
        raise NesyDropError(f"{path}: {listed([f'row {row}: {fault}' for row, fault in faults.items()], 3)}.")
    outcomes = rows.astype("str")
    if len(outcomes) and not is_in(outcomes, tables["studentInfo"], ENROLMENT).any():
        raise NesyDropError(
            f"No row of {path} names an enrolment of the source. Spell its cohorts and students as the "
            "export does, or change those in the source's site.sql."
        )
    return outcomes
