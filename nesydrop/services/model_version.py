"""What the registry knows of one model, kept in the tags of its MLflow model version."""

import json
from datetime import date
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from nesydrop.errors import NesyDropError

FORMAT = "1"


class Standing(StrEnum):
    CHALLENGER = "challenger"
    PROMOTED = "promoted"
    """It is the champion, was once, or was cleared to serve backfills."""
    DECLINED = "declined"
    ROLLED_BACK = "rolled_back"


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)
    passed: bool
    against: int | None
    """The version that it had to match. A first model has none."""
    reasons: tuple[str, ...]
    limits: str
    """Names the gate's settings, so that a change to them calls for a new verdict."""


class Origin(BaseModel):
    """What a model was made from."""

    model_config = ConfigDict(frozen=True)
    data_version: str
    as_of: date
    cohorts: tuple[str, ...]
    outcomes_through: date
    """The last day of the last cohort that it learned from."""
    holdout_share: float
    training_key: str
    checksum: str
    run_url: str


class ModelVersion(Origin):
    number: int
    run_id: str
    standing: Standing = Standing.CHALLENGER
    verdict: Verdict | None = None
    replaced: int | None = None
    """The champion before it, which a rollback returns to."""
    promoted_at: str = ""

    @classmethod
    def from_mlflow(cls, found: Any) -> "ModelVersion":
        tags = dict(found.tags)
        if tags.get("format") != FORMAT:
            raise NesyDropError(
                f"Model version {found.version} has format {tags.get('format')}, "
                f"and this release reads {FORMAT}."
            )
        tags |= {name: json.loads(tags[name]) for name in ("cohorts", "verdict", "replaced") if name in tags}
        return cls.model_validate({**tags, "number": found.version, "run_id": found.run_id})


def as_tags(**fields: object) -> dict[str, str]:
    """Text and dates stay readable in MLflow's pages, and the rest is JSON."""
    return {
        name: str(value) if isinstance(value, str | date) else to_json(value).decode()
        for name, value in fields.items()
    }
