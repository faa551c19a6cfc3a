"""A night's plan: what it decided, kept in the store for the tasks that publish it."""

import gzip
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd
from pydantic import BaseModel

from nesydrop.cache import content_hash
from nesydrop.errors import NesyDropError
from nesydrop.services.mlflow.registry import ModelVersion
from nesydrop.services.store import MANIFEST, Record, Store
from nesydrop.settings import Settings
from nesydrop.tables.course import Course
from nesydrop.tables.schema import COHORT

PLANS = "caseload/plans"
COHORTS_SHOWN = 10
UNFINISHED = {"error": "its task did not finish"}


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


class RunConfiguration(BaseModel):
    """The model and settings that every cohort of the night is published with."""

    model: ModelVersion
    settings: Settings
    validation: Record


def by_cohort(rows: pd.DataFrame) -> Callable[[Course], pd.DataFrame]:
    """A look-up of each cohort's rows, which does not search the whole table each time."""
    places = rows.groupby(COHORT).indices
    return lambda course: rows.iloc[places.get((course.module, course.presentation), [])]


def save_outputs(folder: Path, course: Course, outputs: dict[str, np.ndarray]) -> None:
    np.savez(folder / f"{course.slug}.npz", allow_pickle=False, **outputs)


def save_caseload(folder: Path, course: Course, caseload: pd.DataFrame) -> None:
    caseload.to_parquet(folder / f"{course.slug}.parquet", index=False)


@dataclass(frozen=True)
class StoredPlan:
    """The run configuration, each cohort's network outputs and caseload, and what its task left."""

    store: Store
    as_of: date
    id: str

    @classmethod
    def of(cls, store: Store, plan: NightPlan) -> "StoredPlan":
        return cls(store, date.fromisoformat(plan["as_of"]), plan["id"])

    @property
    def prefix(self) -> str:
        return f"{PLANS}/{self.as_of}/{self.id}"

    def configuration(self) -> RunConfiguration:
        if not (record := self.store.read_json(f"{self.prefix}/{MANIFEST}")):
            raise NesyDropError(f"The plan of the night of {self.as_of} has expired. Score that night again.")
        return RunConfiguration.model_validate(record)

    def caseload(self, course: Course) -> pd.DataFrame:
        return pd.read_parquet(BytesIO(self.store.read(f"{self.prefix}/{course.slug}.parquet") or b""))

    def outputs(self, course: Course) -> dict[str, np.ndarray]:
        content = self.store.read(f"{self.prefix}/{course.slug}.npz")
        return dict(np.load(BytesIO(content))) if content else {}

    def save_sections(self, cohort: str, sections: Record) -> None:
        """Keep each tutor's part of a cohort, from which their pages are assembled. It holds names."""
        self.store.write(self._sections_key(cohort), gzip.compress(json.dumps(sections).encode(), 1, mtime=0))

    def sections(self, cohort: str) -> Record:
        content = self.store.read(self._sections_key(cohort))
        return json.loads(gzip.decompress(content)) if content else {}

    def begin(self, cohort: str) -> None:
        """Leave a mark, by which a retry knows the cohort that killed its task."""
        self.store.update_json(self._outcome_key(cohort), lambda outcome: None if outcome else UNFINISHED)

    def report(self, cohort: str, outcome: Record) -> None:
        """Say how a cohort's task ended: with an `edition`, or an `error`."""
        self.store.write_json(self._outcome_key(cohort), outcome)

    def outcome(self, cohort: str) -> Record:
        return self.store.read_json(self._outcome_key(cohort)) or {}

    def _outcome_key(self, cohort: str) -> str:
        return f"{self.prefix}/outcomes/{content_hash(cohort)}.json"

    def _sections_key(self, cohort: str) -> str:
        return f"{self.prefix}/sections/{content_hash(cohort)}.json.gz"


def failure_text(error: Exception) -> str:
    """For the night's index, which more people see than the logs. A stray exception may quote a student."""
    return str(error) if isinstance(error, NesyDropError) else f"{type(error).__name__}; see the log"


def suspect_data(night: Record) -> dict[str, str]:
    """From a night's manifest: the cohorts in which a warning sign holds for nearly everyone."""
    return {
        cohort: f"nearly everyone shows {' and '.join(map(repr, signs))}, so nobody is raised on that"
        for cohort, outcome in night["cohorts"].items()
        if (signs := outcome.get("widespread"))
    }


def bullets(reasons: Mapping[str, str]) -> str:
    """A line for each of the first few cohorts, and a count of the rest."""
    lines = [f"- {cohort}: {reason}" for cohort, reason in islice(reasons.items(), COHORTS_SHOWN)]
    if (rest := len(reasons) - len(lines)) > 0:
        lines.append(f"- and {rest:,} more, which `nesydrop status --json` lists")
    return "\n".join(lines)
