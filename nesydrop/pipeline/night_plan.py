"""What is fixed when a night is planned, so that every worker scores it alike."""

from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import TypedDict

import pandas as pd
from pydantic import BaseModel

from nesydrop.errors import NesyDropError
from nesydrop.services.digests import checksums, name_for
from nesydrop.services.model_version import ModelVersion
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.settings import Settings
from nesydrop.tables.course import Course

PLANS = "caseload/plans"


class NightPlan(TypedDict):
    """The reference that tasks pass to each other. It names no student."""

    id: str
    as_of: str
    data_version: str
    model_version: int
    cohorts: list[str]
    held_back: dict[str, str]
    failed: dict[str, str]
    is_backfill: bool
    """Staff never see a missed night's list, so those on it do not count as raised."""


class Terms(BaseModel):
    """The rest of the plan, which stays in the store."""

    model: ModelVersion
    settings: Settings
    validation: Record
    opted_out: list[str]


@dataclass(frozen=True)
class StoredPlan:
    store: Store
    as_of: date
    id: str

    @classmethod
    def of(cls, store: Store, plan: NightPlan) -> "StoredPlan":
        return cls(store, date.fromisoformat(plan["as_of"]), plan["id"])

    @classmethod
    def write(
        cls, store: Store, as_of: date, terms: Terms, caseloads: dict[Course, pd.DataFrame], scratch: Path
    ) -> "StoredPlan":
        for course, caseload in caseloads.items():
            caseload.to_parquet(scratch / f"{course.slug}.parquet", index=False)
        (scratch / MANIFEST).write_bytes(encode_record(terms.model_dump(mode="json")))
        stored = cls(store, as_of, name_for(checksums(scratch)))
        store.upload(scratch, stored.prefix)
        return stored

    @property
    def prefix(self) -> str:
        return f"{PLANS}/{self.as_of}/{self.id}"

    def terms(self) -> Terms:
        if not (record := self.store.read_json(f"{self.prefix}/{MANIFEST}")):
            raise NesyDropError(f"The plan of the night of {self.as_of} has expired. Score that night again.")
        return Terms.model_validate(record)

    def caseload(self, course: Course) -> pd.DataFrame:
        return pd.read_parquet(BytesIO(self.store.read(f"{self.prefix}/{course.slug}.parquet") or b""))

    def report(self, cohort: str, outcome: Record) -> None:
        """Say how a cohort's task ended: with an `edition`, or an `error`."""
        self.store.write_json(f"{self.prefix}/outcomes/{name_for(cohort)}.json", outcome)

    def outcome(self, cohort: str) -> Record:
        return self.store.read_json(f"{self.prefix}/outcomes/{name_for(cohort)}.json") or {}


def failure_text(error: Exception) -> str:
    """For the night's index, which more people see than the logs. A stray exception may quote a student."""
    return str(error) if isinstance(error, NesyDropError) else f"{type(error).__name__}; see the log"
