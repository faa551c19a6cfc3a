"""The reader of a contacts file. A bad row is reported, and holds back no other."""

import csv
from collections.abc import Container
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from nesydrop.interventions.contacts import among, as_contacts, timestamp
from nesydrop.interventions.terms import Outcome
from nesydrop.settings import TableSettings
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.table_file import read_table_file
from nesydrop.tables.schema import COHORT, COHORT_COLUMNS, STUDENT, Column, Kind, Table, fold
from nesydrop.tables.validate.findings import DropError

CONTACTS = Table(
    "contacts",
    (
        *COHORT_COLUMNS,
        STUDENT,
        Column("date", Kind.DATE),
        Column("outcome", Kind.CATEGORY),
        *(
            Column(name, Kind.CATEGORY, blank=True, optional=True)
            for name in ("staff", "note", "recorded_at", "record_id", "undoes")
        ),
    ),
)
OUTCOMES = [outcome.value for outcome in Outcome]
SWALLOWED = r'(?i)[,;|]"*(?:contacted|referred|dismissed|undo|no.reply|opted.(?:in|out))\b'
"""In a note, the sign that a quote was left open and has taken in the rows below."""
LARGEST_MENDED = 50_000_000


@dataclass(frozen=True)
class ContactsFile:
    contacts: pd.DataFrame
    faults: list[str]
    """What is wrong with each bad row, and whether it was recorded."""


class Enrolments:
    """Who is in each cohort of a data version, read when first asked."""

    def __init__(self, dataset: Dataset, erased: Container[str] = ()) -> None:
        self.erased = erased
        self.courses = {course.name.casefold(): course for course in dataset.courses}
        self._dataset = dataset
        self._students: dict[str, frozenset[str]] = {}

    def students(self, cohort: str) -> frozenset[str]:
        if cohort not in self._students:
            self._students[cohort] = frozenset(self._dataset.students(cohort).id_student)
        return self._students[cohort]


def read_contacts(
    path: Path, enrolments: Enrolments, today: date, settings: TableSettings, saved_on: date | None = None
) -> ContactsFile:
    """The sound rows of a file.

    An opt-out that names a student is kept whatever else is wrong with it, if need be dated `saved_on`.
    It is still reported, as a mistyped identifier protects nobody.
    """
    rows, faults = _rows(path, settings)
    rows = rows.fillna("")
    erased = {row for row, student in rows.id_student.items() if student in enrolments.erased}
    rows, faults = rows.drop(index=list(erased)), {row: faults[row] for row in faults.keys() - erased}
    tomorrow = (today + timedelta(1)).isoformat()  # Today, for someone further east.

    def refuse(where: pd.Series, problem: str, shown: pd.Series) -> None:
        for row, value in shown[where].items():
            faults.setdefault(row, f"{problem} ({value})")

    refuse(~rows.outcome.isin(OUTCOMES), f"the outcome must be one of {', '.join(OUTCOMES)}", rows.outcome)
    refuse(rows.date > tomorrow, f"the date is after today, {today}", rows.date)
    typed = rows.code_module + "_" + rows.code_presentation
    for name, students in rows.id_student.groupby(typed.str.casefold()):
        here = pd.Series(rows.index.isin(students.index), rows.index)
        if course := enrolments.courses.get(str(name)):
            rows.loc[here, COHORT] = course.module, course.presentation
            is_known = among(rows.id_student, enrolments.students(course.name))
            refuse(here & ~is_known, f"{course.name} has no such student", rows.id_student)
        else:
            refuse(here, "there is no such cohort in the current data", typed)

    is_opt_out = (rows.outcome == Outcome.OPTED_OUT) & (rows.id_student != "")
    moments = pd.to_datetime(rows.recorded_at, errors="coerce", utc=True, format="ISO8601")
    rows = rows.assign(
        date=rows.date.mask((rows.date == "") | (rows.date > tomorrow), (saved_on or today).isoformat()),
        recorded_at=moments.dropna().map(timestamp),
    )
    fate = {True: "The opt-out is honoured as typed", False: "It is not recorded"}
    return ContactsFile(
        as_contacts(rows[is_opt_out | ~rows.index.isin(faults)]),
        [f"row {row}: {fault}. {fate[is_opt_out.get(row, False)]}." for row, fault in sorted(faults.items())],
    )


def _rows(path: Path, settings: TableSettings) -> tuple[pd.DataFrame, dict[int, str]]:
    is_mendable = path.suffix.lower() in (".csv", ".tsv", ".txt") and path.stat().st_size < LARGEST_MENDED
    try:
        rows, faults = read_table_file(path, CONTACTS, {"outcome": OUTCOMES}, settings)
        if not (is_mendable and (rows.staff.fillna("") + rows.note.fillna("")).str.contains(SWALLOWED).any()):
            return rows, faults
    except DropError:
        if not is_mendable:
            raise
    with TemporaryDirectory() as scratch:
        broken = _rewrite_line_by_line(path, mended := Path(scratch, path.name), settings)
        as_written = settings.model_copy(update={"encoding": "utf-8"})
        rows, faults = read_table_file(mended, CONTACTS, {"outcome": OUTCOMES}, as_written)
    return rows, broken | faults


def _rewrite_line_by_line(path: Path, out: Path, settings: TableSettings) -> dict[int, str]:
    """Copy a CSV file so that a stray quote, comma or byte spoils only its line, and give those it spoils."""
    lines = [_decoded(line, settings) for line in path.read_bytes().splitlines()]
    header = next((line for line in lines if "idstudent" in fold(line)), "")
    delimiter = max(",;\t|", key=header.count)
    names = [fold(name) for name in header.split(delimiter)]
    faults = {}
    with out.open("w", encoding="utf-8", newline="") as file:
        for row, line in enumerate(lines, 1):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])
            if (extra := len(cells) - len(names)) > 0 and "note" in names:
                note = slice(names.index("note"), names.index("note") + extra + 1)
                cells[note] = [delimiter.join(cells[note])]
            elif any(cells[len(names) :]):
                faults[row] = f"it has {len(cells)} cells, and the header has {len(names)}"
            csv.writer(file).writerow([*cells, *[""] * len(names)][: len(names)])
    return faults


def _decoded(line: bytes, settings: TableSettings) -> str:
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return line.decode(settings.encoding or "cp1252", "replace")  # As Excel on Windows saves a note.
