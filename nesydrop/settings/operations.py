"""Where drops arrive, when nights run, and what is kept."""

from datetime import date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from nesydrop.settings.section import Section

Hours = Annotated[float, Field(gt=0, le=24 * 365)]
Seconds = Annotated[int, Field(gt=0, le=24 * 3600)]


class OperationSettings(Section):
    """Where drops arrive, when nights run, and what is kept."""

    drop: str = "data/drop"
    """Where the nightly drop arrives: a folder, a zip or an s3:// prefix. `{as_of}` stands for the date.
    NESYDROP_DROP takes its place when set."""
    source: str | None = None
    """With moodle, canvas or a folder of SQL files, the ingest DAG first exports the drop from the database
    at NESYDROP_SOURCE_URL."""
    outcomes: str | None = None
    """A records system's file of results, which an export puts in place of the gradebook's."""
    time_zone: str = "UTC"
    """Decides when a day is complete, as in Europe/London."""
    schedule: str = "0 2 * * *"
    """When the ingest DAG starts waiting for the drop, in cron form."""
    monitor_schedule: str = "0 8 * * 1"
    """When the monitor DAG runs, in cron form."""
    look_seconds: Seconds = 120
    """How often the ingest DAG looks for the drop."""
    settle_seconds: int = Field(default=120, ge=0, le=24 * 3600)
    """How long a drop must stay unchanged before it counts as complete, unless it has a _SUCCESS file."""
    drop_deadline_hours: Hours = 4
    """How long the ingest DAG waits before it reports a late drop."""
    training_wait_hours: Hours = 2
    """How long scoring waits for the night's retraining."""
    training_timeout_hours: Hours = 6
    """Airflow stops a training that takes longer."""
    training_device: Literal["auto", "cpu", "cuda"] = "auto"
    """With cuda, training fails if it has no GPU. With auto it uses one if it can, and logs which.
    NESYDROP_DEVICE takes its place when set, for scoring too."""
    task_timeout_hours: Hours = 1
    """Airflow stops any other task that takes longer."""
    retries: int = Field(default=3, ge=0)
    """How often Airflow retries a task after an outage or a crash."""
    retry_seconds: Seconds = 120
    """The wait before the first retry. Each later wait is about twice as long."""
    keep_days: int | None = Field(default=None, gt=0, le=36_500)
    """Exports, reports and data versions older than this are deleted, sparing what a registered model
    needs. With null, nothing is deleted."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError) as error:
            raise ValueError(f"expected a time zone such as Europe/London, got {name!r}") from error
        return name


class ReproSettings(Section):
    """What `dvc repro` works from."""

    drop: str = "data/drop"
    """A local folder or zip."""
    as_of: date | Literal["yesterday"] = "yesterday"
    """Outcomes known by the end of this date are learned from. Keep the quotes: DVC refuses a bare date."""
