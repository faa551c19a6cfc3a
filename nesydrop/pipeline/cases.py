"""The store's ledger of cases. It is one object, so a night's decisions are stored whole or not at all."""

import logging
from collections.abc import Callable, Collection
from datetime import date
from io import BytesIO
from zipfile import BadZipFile, ZipFile, ZipInfo

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.interventions.capacity import check_capacities
from nesydrop.interventions.caseload import Decisions, decide
from nesydrop.interventions.cases import Ledger, ledger_of_raises
from nesydrop.pipeline.contacts import forget_contacts, stored_contacts
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.store import Store
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.schema import COHORT

log = logging.getLogger(__name__)

LEDGER = "caseload/ledger-1.zip"
"""A Parquet file for each table of a `Ledger`. The number is its format."""
RAISED = "caseload/raised"
"""Where 0.1.0 kept each cohort's raises."""


def decide_night(
    workspace: Workspace,
    dataset: Dataset,
    as_of: date,
    students: pd.DataFrame,
    is_backfill: bool = False,
) -> Decisions:
    """Decide the night and store that. Nights run together take turns.

    `students` are as `decide` takes them, and may be none.
    """
    store, settings = workspace.store, workspace.settings.caseload
    contacts, attempts = stored_contacts(store), []

    def tonight(ledger: Ledger) -> Ledger:
        past = ledger.places[COHORT].drop_duplicates().itertuples(index=False)
        check_capacities(settings, {*past, *((c.module, c.presentation) for c in dataset.courses)})
        if not is_backfill and as_of.isoformat() < ledger.last_night:
            log.info("%s has been run, so %s shows its cases and opens none.", ledger.last_night, as_of)
        running = dataset.running(as_of)
        attempts.append(decide(students, running, as_of, ledger, contacts, settings, is_backfill=is_backfill))
        return attempts[-1].ledger

    _update(store, tonight)
    return attempts[-1]


def retract(store: Store, as_of: date, cohorts: Collection[str]) -> None:
    """Take back the latest night's decisions for cohorts whose list never reached staff."""
    if cohorts:
        contacts = stored_contacts(store)
        _update(store, lambda ledger: ledger.rewound(as_of.isoformat(), cohorts, contacts))


def expire_cases(store: Store, first_kept: str) -> None:
    _update(store, lambda ledger: ledger.since(first_kept))


def forget_people(store: Store, people: Collection[str]) -> None:
    """Delete these people's cases, draws and contacts."""
    _update(store, lambda ledger: ledger.without(people))
    forget_contacts(store, people)


def stored_ledger(store: Store) -> Ledger:
    content = store.read(LEDGER)
    return _decode(store, content) if content is not None else _from_raises(store)


def _update(store: Store, change: Callable[[Ledger], Ledger]) -> None:
    def update(content: bytes | None) -> bytes | None:
        before = _decode(store, content) if content is not None else _from_raises(store)
        return None if (after := change(before)) is before and content else _encode(after)

    store.update(LEDGER, update)
    store.delete(RAISED)


def _from_raises(store: Store) -> Ledger:
    if not (records := list(filter(None, (store.read_json(entry.key) for entry in store.list(RAISED))))):
        return Ledger()
    raises = [row for record in records for row in record["rows"]]
    return ledger_of_raises(
        pd.DataFrame(raises, columns=[*COHORT, "id_student", "as_of", "severity"]),
        max(record["last_night"] for record in records),
        stored_contacts(store),
    )


def _encode(ledger: Ledger) -> bytes:
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        for name, rows in vars(ledger).items():
            archive.writestr(ZipInfo(f"{name}.parquet"), rows.to_parquet(index=False, compression="zstd"))
    return content.getvalue()


def _decode(store: Store, content: bytes) -> Ledger:
    try:
        with ZipFile(BytesIO(content)) as archive:
            files = {name.removesuffix(".parquet"): archive.read(name) for name in archive.namelist()}
    except BadZipFile as error:
        raise NesyDropError(
            f"{store.url(LEDGER)} is damaged ({error}). Restore it from a backup, or delete it to start "
            "again with no cases. Contacts and opt-outs are kept apart from it."
        ) from error
    return Ledger(**{name: pd.read_parquet(BytesIO(file)) for name, file in files.items()})
