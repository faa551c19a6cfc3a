"""What is held about one person, as a page that they can read and as CSV files."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from nesydrop.reports.csv_files import write_csv
from nesydrop.reports.pages import render

WORDS = {
    "code_module": "Module",
    "code_presentation": "Presentation",
    "as_of": "Night",
    "imd_band": "Deprivation band",
    "num_of_prev_attempts": "Earlier attempts",
    "date_registration": "Joined",
    "date_unregistration": "Left",
    "date_submitted": "Handed in",
    "id_assessment": "Assessment",
    "score": "Mark (%)",
    "sum_click": "Clicks",
    "is_offered": "Offered a tutor",
}
SHARES = ("risk", "chance")


class Part(NamedTuple):
    title: str
    meaning: str
    columns: str
    """Those that the page shows, after the cohort's. The file has all."""


PARTS = {
    "roster": Part("Your name and tutor", "As the university listed them.", "name email tutor"),
    "studentInfo": Part(
        "About you",
        "As the university recorded it. Where a value was corrected, both are shown.",
        "gender age_band region imd_band highest_education disability num_of_prev_attempts studied_credits "
        "final_result",
    ),
    "studentRegistration": Part(
        "Enrolment", "When you joined and left.", "date_registration date_unregistration"
    ),
    "studentAssessment": Part("Your work", "What you handed in.", "id_assessment title date_submitted score"),
    "studentDeadline": Part(
        "Your own deadlines", "Extensions and excusals.", "id_assessment title date excused"
    ),
    "studentVle": Part(
        "Online activity", "Your clicks each month. The file has each day's.", "month sum_click"
    ),
    "scores": Part(
        "Your risk, night by night",
        "A model's estimate of the chance of failing or withdrawing, if nobody steps in. It is not a mark.",
        "as_of risk at_risk",
    ),
    "interventions": Part(
        "Why you were listed, and what was suggested",
        "What staff were shown on the nights that you were on their list.",
        "as_of reason action",
    ),
    "cases": Part(
        "Cases", "Each request to staff to get in touch, as it changed.", "as_of queue opened_on outcome"
    ),
    "trial": Part("The trial", "Lotteries for a place with a tutor.", "as_of chance is_offered"),
    "contacts": Part(
        "What staff recorded", "Other students' details are removed.", "date outcome staff note"
    ),
    "set_aside": Part(
        "Rows that could not be used", "They had a fault when they arrived.", "file fault action"
    ),
}


def write_disclosure(out: Path, student: str, today: date, tables: Mapping[str, pd.DataFrame]) -> Path:
    sections = []
    for name, part in PARTS.items():
        if (rows := tables.get(name)) is None:
            continue
        write_csv(rows, out / f"{name}.csv")
        cohort = ["code_module", "code_presentation"]
        if name == "studentVle":
            rows = rows.drop_duplicates([*cohort, "id_site", "date"], keep="last")
            rows = rows.groupby([*cohort, rows.date.str[:7].rename("month")]).sum_click.sum().reset_index()
        shown = rows.reindex(columns=[*cohort, *part.columns.split()]).dropna(axis=1, how="all")
        cells = [[_text(*pair) for pair in row.items()] for row in shown.drop_duplicates().to_dict("records")]
        headings = [WORDS.get(column, column.replace("_", " ").capitalize()) for column in shown]
        sections.append((name, part, headings, cells))
    page = render("disclosure.html", student=student, today=today, sections=sections)
    (out / "report.html").write_text(page, encoding="utf-8")
    return out / "report.html"


def _text(column: str, value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if column in SHARES:
        return f"{value:.0%}"
    return f"{value:g}" if isinstance(value, float) else str(value)
