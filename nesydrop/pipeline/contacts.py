"""The store's record of contacts and opt-outs, and the inbox that feeds it."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.interventions.contacts import add_contacts, as_contacts, opted_out
from nesydrop.interventions.contacts_file import Enrolments, read_contacts
from nesydrop.pipeline.alerts import notify
from nesydrop.pipeline.data import dataset_for
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store import Entry, Record, Store
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.files import check_size

log = logging.getLogger(__name__)

INBOX = "inbox"
KEEP = ".keep"
"""A store has no empty folders, and the inbox's must stay, with whatever access staff were given."""
CONTACTS = "caseload/contacts.json"
COUNT = "data/contacts_count.json"
"""How many records there should be. It is kept apart from them, so that their loss shows."""


class Recorded(NamedTuple):
    rows: int
    """The file's rows that could be used."""
    new: int
    faults: list[str]


def stored_contacts(store: Store) -> pd.DataFrame:
    expected = _count(store)
    return _whole(store, store.read_json(CONTACTS), expected)


def opted_out_now(store: Store) -> frozenset[str]:
    return opted_out(stored_contacts(store))


def record_contacts(workspace: Workspace, path: Path, *, rebuild: bool = False) -> Recorded:
    """Record a file's sound rows. With `rebuild`, it stands in for records that were lost."""
    enrolments = Enrolments(dataset_for(workspace, workspace.today), workspace.erased)
    file = read_contacts(path, enrolments, workspace.today, workspace.settings.tables)
    if rebuild:
        workspace.store.remove([COUNT])
    return Recorded(len(file.contacts), _add(workspace.store, [file.contacts]), file.faults)


def collect_inbox(workspace: Workspace, dataset: Dataset) -> None:
    """Record every file in the inbox, oldest first, and send an alert of any faults.

    A file is deleted once all of it is recorded. Any other stays, to be tried again each night.
    """
    store, settings, enrolments = workspace.store, workspace.settings, Enrolments(dataset, workspace.erased)
    entries = [entry for entry in store.list(INBOX) if not _is_clutter(entry.key)]
    files, done, faults = [], [], []
    for entry in sorted(entries, key=lambda entry: (entry.modified, entry.key)):
        saved_on = entry.modified.astimezone(ZoneInfo(settings.operations.time_zone)).date()
        try:
            check_size(entry.size, settings.tables)
            if (content := store.read(entry.key)) is None:  # Another night has just collected it.
                continue
            with workspace.scratch() as scratch:
                (path := scratch / PurePosixPath(entry.key).name).write_bytes(content)
                file = read_contacts(path, enrolments, workspace.today, settings.tables, saved_on)
        except ServiceDown:
            raise
        except Exception as error:
            log.debug("%s could not be read.", entry.key, exc_info=True)
            faults.append(f"{entry.key} was not recorded: {error}")
            continue
        files.append(file.contacts)
        faults += [f"{entry.key}, {fault}" for fault in file.faults]
        if not file.faults:
            done.append(entry)
    _add(store, files)
    if faults := faults + _clear(store, done):
        subject = f"Contacts in the inbox have {len(faults):,} {'fault' if len(faults) == 1 else 'faults'}"
        advice = (
            "Everything else was recorded. Correct or delete these files, which are tried again each night."
        )
        notify(workspace, subject, "\n".join([*faults, advice]))


def _clear(store: Store, done: Collection[Entry]) -> list[str]:
    """Delete these files of the inbox, but for any that has been saved again since it was read."""
    now, faults = {entry.key: entry for entry in store.list(INBOX)}, []
    if f"{INBOX}/{KEEP}" not in now:
        store.write(f"{INBOX}/{KEEP}", b"")
    for entry in done:
        try:
            if (keep := str(PurePosixPath(entry.key).with_name(KEEP))) not in now:
                store.write(keep, b"")
            store.remove([entry.key] if now.get(entry.key) == entry else [])
        except OSError as error:
            faults.append(f"{entry.key} was recorded, but cannot be deleted: {error.strerror}.")
    return faults


def forget_contacts(store: Store, people: Collection[str]) -> None:
    """Delete these people's records, opt-outs included."""
    contacts = stored_contacts(store)
    store.write_json(COUNT, {"records": int((~contacts.id_student.isin(people)).sum())})
    _change(store, lambda contacts: contacts[~contacts.id_student.isin(people)])


def mask_notes(store: Store, masked: Mapping[str, str]) -> None:
    """Replace each of these notes."""

    def update(record: Record | None) -> Record | None:
        if not (record and masked):
            return None
        columns = record["columns"]
        return {"columns": columns | {"note": [masked.get(note, note) for note in columns["note"]]}}

    store.update_json(CONTACTS, update)


def _add(store: Store, files: Sequence[pd.DataFrame]) -> int:
    return _change(store, lambda known: add_contacts(known, files, datetime.now(UTC)))


def _change(store: Store, change: Callable[[pd.DataFrame], pd.DataFrame]) -> int:
    """Add or delete records, and give the change in their number."""
    expected, before, after = _count(store), 0, 0

    def update(record: Record | None) -> Record | None:
        nonlocal before, after
        contacts = change(known := _whole(store, record, expected))
        before, after = len(known), len(contacts)
        return None if after == before else {"columns": contacts.to_dict("list")}

    store.update_json(CONTACTS, update)
    if after > expected:
        store.update_json(COUNT, lambda old: {"records": max(after, old["records"] if old else 0)})
    return after - before


def _count(store: Store) -> int:
    return (store.read_json(COUNT) or {"records": 0})["records"]


def _whole(store: Store, record: Record | None, expected: int) -> pd.DataFrame:
    contacts = as_contacts(pd.DataFrame(record["columns"]) if record else None)
    if len(contacts) < expected:
        raise NesyDropError(
            f"{store.url(CONTACTS)} holds {len(contacts):,} of the {expected:,} records that were handed in, "
            "so a list might name students who have opted out. Restore it from a backup, or run "
            "`nesydrop contacts FILE --rebuild` on the last night's contacts.csv or a file of every opt-out."
        )
    return contacts


def _is_clutter(key: str) -> bool:
    """What operating systems, spreadsheets and unfinished downloads leave beside a file."""
    name = PurePosixPath(key).name.lower()
    return name.startswith((".", "~$")) or name.endswith(("thumbs.db", "desktop.ini", ".part", ".partial"))
