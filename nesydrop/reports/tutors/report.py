"""The page of a tutor, and that of a cohort's team. They are one page, with different students.

Each student is one line of the page: their row, a tab, and their card. So a line is written once for both
pages, a browser parses a card only when it is opened, and a person can be taken out of a published page.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from html import unescape
from typing import TypedDict

from markupsafe import Markup

from nesydrop.cache import content_hash
from nesydrop.interventions.terms import Outcome
from nesydrop.reports.cohort_data import CohortData, Student
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.cards import LABELS, CohortCards, Values, embedded

TUTORS = "tutors"
LONGEST_FOLDER = 200
BUTTONS = [outcome for outcome in Outcome if outcome not in (Outcome.OPTED_IN, Outcome.UNDO)]
PAGE_MARK = '<script type="application/json" id="page">'
STUDENT_LINE = '{"id":'
PLAIN_ROW = re.compile(r'<tr data-student="([^"]*)"')


class Section(TypedDict):
    """Some students of one cohort, ready for a page. It survives JSON, and holds their names."""

    cohort: Values
    time_zone: str
    lines: list[str]
    open_cases: list[Values]
    """Their rows, for a reader whose scripts are blocked."""
    received: list[str]


def cohort_pages(data: CohortData) -> tuple[str, dict[str, Section]]:
    """The cohort's report, and each tutor's section of it."""
    cards = CohortCards(data)
    entries = [_entry(cards, student) for student in cards.students.values()]
    by_tutor = defaultdict(list)
    for entry in entries:
        by_tutor[entry[0].tutor].append(entry)

    def section(chosen: list[tuple[Student, Values, str]]) -> Section:
        return {
            "cohort": cards.shared,
            "time_zone": data.time_zone,
            "lines": [line for _, _, line in chosen],
            "open_cases": [row for _, row, _ in chosen if row.get("open")],
            "received": [
                record for student, _, _ in chosen for record in data.received.get(student.id_student, ())
            ],
        }

    report = _page(
        title=cards.shared["name"],
        folder=data.course.slug,
        as_of=data.summary.as_of,
        sections=[section(entries)],
        received=(record for records in data.received.values() for record in records),
        team=data,
    )
    return report, {tutor: section(chosen) for tutor, chosen in by_tutor.items() if tutor}


def tutor_report(
    tutor: str,
    as_of: date,
    sections: Sequence[Section],
    received: Iterable[str] = (),
    missing: Sequence[str] = (),
) -> str:
    """`received` identifies the tutor's stored records. `missing` are their cohorts that were not scored."""
    return _page(f"Students of {tutor}", tutor_folder(tutor), as_of, sections, received, tutor, missing)


def tutor_folder(tutor: str) -> str:
    """The tutor's name as it stands, but for what a path cannot hold."""
    name = re.sub(r"[^\w@+,. -]|^[. ]|[. ]$", lambda unsafe: "%" + unsafe[0].encode().hex("%").upper(), tutor)
    return f"{TUTORS}/{name if len(name.encode()) <= LONGEST_FOLDER else content_hash(tutor)}"


def without_people(page: str, people: Collection[str]) -> str | None:
    """A published page with no trace of these people, or None if it is a page of 0.1.0."""
    if PAGE_MARK not in page:
        return None
    kept = []
    for line in page.split("\n"):
        if line.startswith(STUDENT_LINE):
            row, card = line.split("\t")
            if json.loads(row)["id"] in people:
                continue
            if '"peers":[[' in card:
                values = json.loads(card)
                values["peers"] = [peer for peer in values["peers"] if peer[0] not in people]
                line = f"{row}\t{embedded(values)}"
        elif (plain := PLAIN_ROW.match(line)) and unescape(plain[1]) in people:
            continue
        kept.append(line)
    return "\n".join(kept)


def _entry(cards: CohortCards, student: Student) -> tuple[Student, Values, str]:
    row = cards.row(student)
    return student, row, f"{embedded(row)}\t{embedded(cards.card(student))}"


def _page(
    title: str,
    folder: str,
    as_of: date,
    sections: Sequence[Section],
    received: Iterable[str],
    tutor: str = "",
    missing: Sequence[str] = (),
    team: CohortData | None = None,
) -> str:
    page = {
        "folder": folder,
        "tutor": tutor,
        "asOf": as_of.isoformat(),
        "timeZone": sections[0]["time_zone"] if sections else "UTC",
        "labels": LABELS,
        "missing": list(missing),
        "received": sorted({*received}.union(*(section["received"] for section in sections))),
        "cohorts": [section["cohort"] for section in sections],
    }
    return render(
        "tutors/page.html",
        title=title,
        as_of=as_of,
        page=page,
        students=[Markup("\n".join(section["lines"])) for section in sections],
        open_cases=[row for section in sections for row in section["open_cases"]],
        missing=missing,
        team=team,
        outcomes=BUTTONS,
        embedded=embedded,
        folder_of=tutor_folder,
    )
