"""The report on a drop, which the data team reads each morning."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from nesydrop.reports.csv_files import defused
from nesydrop.reports.pages import render
from nesydrop.reports.validation_docs import write_data_docs
from nesydrop.tables.cohort_entry import LEAD_DAYS, CohortEntry, through
from nesydrop.tables.verdict import Validation

_CHART_HEIGHT, _FEWEST_DAYS = 40, 90


@dataclass(frozen=True)
class Volume:
    """One cohort's daily clicks up to the as-of date, as a bar chart."""

    entry: CohortEntry
    day: int
    is_running: bool
    last_click: date | None
    last_week: int
    week_before: int
    peak: int
    width: int
    bars: str
    """An SVG path in which a day is one unit wide."""
    silences: str


def write_validation_report(validation: Validation, folder: Path) -> Path:
    """Write report.html, result.json, set_aside/ and data_docs/, and return the page's path."""
    folder.mkdir(parents=True, exist_ok=True)
    result = {**validation.summary(), "findings": [asdict(finding) for finding in validation.findings]}
    result["expectations"] = validation.suite_results
    (folder / "result.json").write_text(json.dumps(result, indent=1), encoding="utf-8")
    for table, rows in validation.set_aside.items():
        (folder / "set_aside").mkdir(exist_ok=True)
        rows.astype("str").apply(_as_text).to_csv(
            folder / "set_aside" / f"{table}.csv", index=False, encoding="utf-8-sig"
        )
    write_data_docs(validation, folder / "data_docs")
    volumes = sorted(
        _volumes(validation), key=lambda v: (not v.is_running, -v.entry.course.start.toordinal())
    )
    page = render("validation.html", validation=validation, volumes=volumes, height=_CHART_HEIGHT)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _as_text(cells: pd.Series) -> pd.Series:
    """Negative days stay as they are."""
    return cells.where(cells.str.fullmatch(r"-\.*\d[\d.]*"), defused(cells))


def _volumes(validation: Validation) -> Iterator[Volume]:
    for entry in validation.cohorts:
        course = entry.course
        if (day := min(course.day_of(validation.as_of), course.length)) < 0:
            continue
        clicks = through(entry.daily_clicks, day)
        active = [at for at, count in enumerate(clicks) if count]
        peak = max(clicks)
        heights = {at: max(_CHART_HEIGHT * clicks[at] / peak, 0.5) for at in active}
        silent = (at for at in range(LEAD_DAYS, len(clicks)) if not clicks[at])
        yield Volume(
            entry=entry,
            day=day,
            is_running=course.is_running(validation.as_of),
            last_click=course.date_of(active[-1] - LEAD_DAYS) if active else None,
            last_week=sum(clicks[-7:]),
            week_before=sum(clicks[-14:-7]),
            peak=peak,
            width=max(len(clicks), _FEWEST_DAYS),
            bars="".join(f"M{at + 0.5} {_CHART_HEIGHT}v-{height:.1f}" for at, height in heights.items()),
            silences="".join(f"M{at + 0.5} 0v{_CHART_HEIGHT}" for at in silent),
        )
