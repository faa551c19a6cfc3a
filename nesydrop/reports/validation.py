"""The report on a drop, with Great Expectations' Data Docs stripped of all that they fetch from outside."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from nesydrop.reports.csv_files import defused
from nesydrop.reports.pages import render
from nesydrop.tables.feeds import LEAD_DAYS, CohortEntry, through
from nesydrop.tables.validate.validation import Validation

_KEPT_TAGS = frozenset("div span p ul li table thead tbody tr th td h3 h4 h5 h6 strong em".split())  # noqa: SIM905
_FEWEST_DAYS = 90


def write_data_docs(validation: Validation, folder: Path) -> None:
    """A page for each table that was checked."""
    for table, results in validation.suite_results.items():
        folder.mkdir(exist_ok=True)
        body = _PlainMarkup()
        body.feed(_sections(table, results))
        page = render(
            "validation_docs.html", validation=validation, table=table, body=Markup("".join(body.parts))
        )
        (folder / f"{table}.html").write_text(page, encoding="utf-8")


def _sections(table: str, results: list[dict[str, Any]]) -> str:
    from great_expectations.core import ExpectationSuiteValidationResult
    from great_expectations.render.renderer import ValidationResultsPageRenderer

    passed = sum(result["success"] for result in results)
    statistics = {
        "evaluated_expectations": len(results),
        "successful_expectations": passed,
        "unsuccessful_expectations": len(results) - passed,
        "success_percent": 100 * passed / max(len(results), 1),
    }
    parsed: list[Any] = [_parsed(result) for result in results]
    meta: Any = {"run_id": {"run_name": table}, "great_expectations_version": ""}
    suite = ExpectationSuiteValidationResult(passed == len(results), parsed, table, {}, statistics, meta)
    sections = ValidationResultsPageRenderer().render(suite).sections
    # The first section is a header of run details and links, which the page has its own version of.
    return "".join(
        _view().render({"section": section.to_json_dict(), "section_loop": {"index": index}})
        for index, section in enumerate(sections[1:])
    )


@cache
def _view() -> Any:
    """Each view compiles its templates afresh."""
    from great_expectations.render.view import DefaultJinjaSectionView

    return DefaultJinjaSectionView()


def _parsed(result: dict[str, Any]) -> Any:
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    config = result["expectation_config"]
    return ExpectationValidationResult(
        success=result["success"],
        expectation_config=ExpectationConfiguration(config["type"], config["kwargs"]),
        result=_escaped(result["result"]),
    )


def _escaped(value: Any) -> Any:
    """The library writes observed values into its pages as they are."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return str(escape(value)).replace("$", "&#36;") if isinstance(value, str) else value


class _PlainMarkup(HTMLParser):
    """Keeps text and structure, and nothing that could load or run."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = dict(attrs).get("class") or ""
        if tag in _KEPT_TAGS or tag == "i":
            self.parts.append(f'<{tag} class="{escape(classes)}">')

    def handle_endtag(self, tag: str) -> None:
        if tag in _KEPT_TAGS or tag == "i":
            self.parts.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:
            self.parts.append(str(escape(data)))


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
    bars: list[tuple[int, int]]
    silences: list[tuple[int, int]]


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
    page = render("validation.html", validation=validation, volumes=volumes)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _as_text(cells: pd.Series) -> pd.Series:
    """Negative days stay as they are."""
    return cells.where(cells.str.fullmatch(r"-\.*\d[\d.]*"), defused(cells))


def _volumes(validation: Validation) -> Iterator[Volume]:
    if (as_of := validation.as_of) is None:
        return
    for entry in validation.cohorts:
        course = entry.course
        if (day := min(course.day_of(as_of), course.length)) < 0:
            continue
        clicks = through(entry.daily_clicks, day)
        active = [at for at, count in enumerate(clicks) if count]
        peak = max(clicks)
        silent = (at for at in range(LEAD_DAYS, len(clicks)) if not clicks[at])
        yield Volume(
            entry=entry,
            day=day,
            is_running=course.is_running(as_of),
            last_click=course.date_of(active[-1] - LEAD_DAYS) if active else None,
            last_week=sum(clicks[-7:]),
            week_before=sum(clicks[-14:-7]),
            peak=peak,
            width=max(len(clicks), _FEWEST_DAYS),
            bars=[(at, clicks[at]) for at in active],
            silences=[(at, peak or 1) for at in silent],
        )
