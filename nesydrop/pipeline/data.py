"""The record of accepted drops: which data version and roster each night uses."""

import hashlib
import io
from datetime import date
from pathlib import Path
from typing import NotRequired, TypedDict

import pandas as pd

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.store import Record, Store
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.schema import ROSTER_COLUMNS

INGESTS = "data/ingests.json"
ROSTERS = "data/rosters"


class Ingest(TypedDict):
    """An accepted drop."""

    as_of: str
    data_version: str
    verdict: str
    held_back: dict[str, str]
    override: str | None
    overridden: list[str]
    report_url: str
    roster: NotRequired[str]
    """Its key in the store, if the drop had one."""


def ingests(store: Store) -> list[Ingest]:
    """One for each as-of date, in order. The last is the current data version."""
    return (store.read_json(INGESTS) or {"ingests": []})["ingests"]


def record_ingest(store: Store, ingest: Ingest) -> None:
    def add(record: Record | None) -> Record:
        others = [other for other in (record or {}).get("ingests", ()) if other["as_of"] != ingest["as_of"]]
        return {"ingests": sorted([*others, ingest], key=lambda entry: entry["as_of"])}

    store.update_json(INGESTS, add)


def ingest_for(store: Store, as_of: date, data_version: str | None = None) -> Ingest:
    """That night's own drop; failing that the next one, which holds that night too; failing that the last."""
    accepted = [ingest for ingest in ingests(store) if data_version in (None, ingest["data_version"])]
    if not accepted and data_version:
        raise NesyDropError(
            f"Data version {data_version} has been replaced or has expired. Run the night again."
        )
    if not accepted:
        raise NesyDropError(
            "No drop has been ingested yet. Run `nesydrop ingest DROP` or `nesydrop run DROP`."
        )
    return next((ingest for ingest in accepted if ingest["as_of"] >= as_of.isoformat()), accepted[-1])


def dataset_for(workspace: Workspace, as_of: date, data_version: str | None = None) -> Dataset:
    return workspace.versions.open(data_version or ingest_for(workspace.store, as_of)["data_version"])


def store_roster(store: Store, as_of: date, roster: pd.DataFrame) -> str:
    """It is kept apart from the data version, because it holds names. Its key is returned."""
    content = roster.to_parquet(index=False)
    key = f"{ROSTERS}/{as_of}/{hashlib.sha256(content).hexdigest()[:16]}.parquet"
    store.write(key, content)
    return key


def roster_for(store: Store, as_of: date) -> pd.DataFrame:
    """code_module, code_presentation, id_student, tutor, name, email: a row at most for each enrolment.

    The last three may be missing. It is empty if that night's drop had no roster.
    """
    key = ingest_for(store, as_of).get("roster") if ingests(store) else None
    if content := key and store.read(key):
        return pd.read_parquet(io.BytesIO(content))
    return pd.DataFrame(columns=ROSTER_COLUMNS, dtype="str")


def stored_rosters(store: Store) -> pd.DataFrame:
    """The distinct rows of every roster that is kept."""
    keys = {Path(entry.key).name: entry.key for entry in store.list(ROSTERS)}  # The name is a hash.
    rosters = [pd.read_parquet(io.BytesIO(store.read(key) or b"")) for key in keys.values()]
    return pd.concat([pd.DataFrame(columns=ROSTER_COLUMNS, dtype="str"), *rosters]).drop_duplicates()


def read_any_drop(workspace: Workspace, location: str, out: Path, as_of: date | None = None) -> Dataset:
    """A drop, validated and read into `out`. Nothing is stored."""
    from nesydrop.services.drops import local_drop
    from nesydrop.tables.read.drop import read_drop

    settings = workspace.settings.tables
    with workspace.scratch() as scratch, local_drop(location, scratch, settings) as drop:
        return read_drop(
            drop,
            out,
            settings,
            workspace.suites,
            as_of,
            workspace.settings.operations.time_zone,
            workspace.erased,
        )


def given_or_current(workspace: Workspace, drop: str | None, scratch: Path) -> Dataset:
    return read_any_drop(workspace, drop, scratch / "tables") if drop else dataset_for(workspace, date.max)
