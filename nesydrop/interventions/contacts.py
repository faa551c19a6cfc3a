"""What staff hand back: contacts, dismissals and opt-outs."""

from datetime import date
from pathlib import Path

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.interventions.terms import Outcome
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.table_file import read_table_file
from nesydrop.tables.schema import COHORT, COHORT_COLUMNS, STUDENT, Column, Kind, Table

CONTACTS = Table(
    "contacts", (*COHORT_COLUMNS, STUDENT, Column("date", Kind.DATE), Column("outcome", Kind.CATEGORY))
)
COLUMNS = [column.name for column in CONTACTS.columns]
ROWS_SHOWN = 5


def read_contacts(path: Path, dataset: Dataset | None = None, today: date | None = None) -> pd.DataFrame:
    """The rows of a contacts file, as text. One bad row refuses the file.

    With a `dataset`, every row must name one of its enrolments, as a mistyped opt-out would protect nobody.
    """
    outcomes = [outcome.value for outcome in Outcome]
    contacts = read_table_file(path, CONTACTS, spellings={"outcome": outcomes})[COLUMNS].astype(str)
    expected = f"the outcome must be one of {', '.join(outcomes)}"
    _refuse(path, contacts.outcome[~contacts.outcome.isin(outcomes)], expected)
    if today:
        _refuse(path, contacts.date[contacts.date > today.isoformat()], f"the date is after today, {today}")
    if dataset:
        contacts = _matched(path, contacts, dataset)
    return merge_contacts(contacts)


def merge_contacts(*frames: pd.DataFrame | None) -> pd.DataFrame:
    """Every distinct row, in a fixed order."""
    given = [frame[COLUMNS] for frame in frames if frame is not None] or [pd.DataFrame(columns=COLUMNS)]
    return pd.concat(given).astype(str).drop_duplicates().sort_values(COLUMNS, ignore_index=True)


def opted_out(contacts: pd.DataFrame | None) -> frozenset[str]:
    """People who opted out. It holds on every module, and for earlier nights that are run again."""
    contacts = merge_contacts(contacts)
    return frozenset(contacts.id_student[contacts.outcome == Outcome.OPTED_OUT])


def _matched(path: Path, contacts: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """The contacts with their cohorts spelled as the data spells them."""
    courses = {course.name.casefold(): course for course in dataset.courses}
    typed = contacts.code_module + "_" + contacts.code_presentation
    names = typed.str.casefold()
    _refuse(path, typed[~names.isin(list(courses))], "there is no such cohort in the current data")
    known = pd.Series(False, contacts.index)
    for name, rows in contacts.groupby(names):
        course = courses[name]
        contacts.loc[rows.index, COHORT] = course.module, course.presentation
        known[rows.index] = rows.id_student.isin(dataset.students(course.name).id_student)
    _refuse(path, (contacts.id_student + " in " + typed)[~known], "the cohort has no such student")
    return contacts


def _refuse(path: Path, values: pd.Series, problem: str) -> None:
    if len(values):
        shown = ", ".join(f"row {row} ({value})" for row, value in values.head(ROWS_SHOWN).items())
        more = f" and {len(values) - ROWS_SHOWN} more" if len(values) > ROWS_SHOWN else ""
        raise NesyDropError(f"{path}, {shown}{more}: {problem}. Nothing was recorded.")
