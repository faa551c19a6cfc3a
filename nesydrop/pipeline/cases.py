"""What the store remembers between nights: who was raised, and what staff did."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

import pandas as pd

from nesydrop.interventions.caseload import HISTORY_COLUMNS, raised_in
from nesydrop.interventions.contacts import merge_contacts, read_contacts
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.store import Record, Store
from nesydrop.tables.course import Course

CONTACTS = "caseload/contacts.json"
RAISED = "caseload/raised"


def record_contacts(workspace: Workspace, path: Path) -> tuple[int, int]:
    """The file's distinct rows, and how many of them were new."""
    handed_in = read_contacts(path, dataset_for(workspace, workspace.today), workspace.today)
    new = 0

    def add(record: Record | None) -> Record:
        nonlocal new
        known = _frame(record)
        merged = merge_contacts(known, handed_in)
        new = len(merged) - (0 if known is None else len(known))
        return {"columns": merged.to_dict("list")}

    workspace.store.update_json(CONTACTS, add)
    return len(handed_in), new


def stored_contacts(store: Store) -> pd.DataFrame | None:
    return _frame(store.read_json(CONTACTS))


def stored_history(store: Store, courses: Iterable[Course]) -> pd.DataFrame:
    records = filter(None, (store.read_json(f"{RAISED}/{course.slug}.json") for course in courses))
    return pd.DataFrame([row for record in records for row in record["rows"]], columns=HISTORY_COLUMNS)


def record_raised(store: Store, course: Course, as_of: date, caseload: pd.DataFrame) -> None:
    """Running the latest night again replaces its rows. An earlier night changes nothing."""
    night, raised = as_of.isoformat(), raised_in(caseload).to_dict("records")

    def add(record: Record | None) -> Record | None:
        if record and record["last_night"] > night:
            return None
        earlier = [row for row in (record or {}).get("rows", ()) if row["as_of"] != night]
        return {"last_night": night, "rows": earlier + raised}

    store.update_json(f"{RAISED}/{course.slug}.json", add)


def _frame(record: Record | None) -> pd.DataFrame | None:
    return pd.DataFrame(record["columns"]) if record else None
