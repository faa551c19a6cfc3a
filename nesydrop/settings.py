"""The settings of a workspace: each section of params.yaml, validated."""

import codecs
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from nesydrop.errors import NesyDropError


class Section(BaseModel):
    """Immutable, and refuses unknown keys. A field's docstring becomes its comment in params.yaml."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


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


ActivityType = Literal[
    "dataplus", "dualpane", "externalquiz", "folder", "forumng", "glossary", "homepage", "htmlactivity",
    "oucollaborate", "oucontent", "ouelluminate", "ouwiki", "page", "questionnaire", "quiz", "repeatactivity",
    "resource", "sharedsubpage", "subpage", "url",
]  # fmt: skip
LETTER_GRADES: dict[str, float | None] = {
    "A+": 99, "A": 96, "A-": 91, "B+": 88, "B": 85, "B-": 81, "C+": 78, "C": 75, "C-": 71,
    "D+": 68, "D": 65, "D-": 61, "F": 30, "complete": None, "incomplete": 0,
}  # fmt: skip


class TableSettings(Section):
    """How a drop is read: the institution's own words, and the limits."""

    activity_types: dict[str, ActivityType] = Field(default={})
    """Your words for kinds of resource, as in {"Diskussion": "forumng"}. The usual targets are forumng,
    oucontent, homepage, subpage, resource, url and quiz. Moodle's and Canvas's words need no entry."""
    assessment_types: dict[str, Literal["TMA", "CMA", "Exam"]] = Field(default={})
    """Your words for work that a tutor marks (TMA), work that a computer marks (CMA) and exams (Exam)."""
    outcomes: dict[str, Literal["Distinction", "Pass", "Fail", "Withdrawn"] | None] = Field(default={})
    """Your words for Distinction, Pass, Fail and Withdrawn. With null, the result is not known yet."""
    letter_grades: dict[str, Annotated[float, Field(ge=0, le=100)] | None] = Field(default=LETTER_GRADES)
    """Each grade as a mark out of 100: by default, about the middle of its band in Moodle and Canvas. With
    null, the work is done and has no mark."""
    encoding: str | None = None
    """Encoding of text files, such as cp1252. Unset, they are Unicode (UTF-8 or UTF-16)."""
    max_gigabytes: PositiveFloat = 20
    """Largest drop, as delivered."""
    max_unpacked_gigabytes: PositiveFloat = 30
    """Most that a drop's compressed files may unpack to."""
    max_click_rows: PositiveInt = 400_000_000
    """Most rows of studentVle."""
    max_table_rows: PositiveInt = 10_000_000
    """Most rows of any other table."""
    max_cohorts: PositiveInt = 5_000
    """Most rows of courses."""
    max_cohort_students: PositiveInt = 200_000
    """Most students in one cohort."""
    max_cohort_resources: PositiveInt = 20_000
    """Most resources in one cohort."""
    max_cohort_click_rows: PositiveInt = 50_000_000
    """Most rows of studentVle in one cohort."""
    max_history_change: float = Field(default=0.1, gt=0)
    """Share by which a cohort's past clicks, submissions or students may fall between drops."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error


class CohortSettings(Section):
    """What counts as known, and as missed, on a given day."""

    marking_days: NonNegativeInt = 14
    """Days until a tutor's mark is known, where studentAssessment has no date_marked column."""
    grace_days: NonNegativeInt = 5
    """Days after a deadline before unsubmitted work counts as missed."""


RuleName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]

PAPER_RULES = {
    "gap_and_inactive": ("assessment_gap", "login_inactive"),
    "inactive_and_silent": ("login_inactive", "forum_silent"),
    "gap_and_declining": ("assessment_gap", "score_declining"),
    "drop_and_gap": ("vle_drop", "assessment_gap"),
    "drop_and_declining": ("vle_drop", "score_declining"),
    "silent_and_declining": ("forum_silent", "score_declining"),
    "disengaged": ("vle_drop", "login_inactive", "forum_silent"),
    "collapse": ("vle_drop", "assessment_gap", "login_inactive", "forum_silent"),
}
"""R1 to R8 of the paper's Table 4."""


class Thresholds(Section):
    """Each atom's threshold, under the atom's name."""

    vle_drop: float = Field(default=0.3, ge=0, lt=1)
    """Holds above this share of weeks without a login."""
    assessment_gap: float = Field(default=0.6, gt=0, le=1)
    """Holds below this share of the work due handed in."""
    login_inactive: float = Field(default=30.0, ge=0, le=365)
    """Holds above this many days without a login."""
    forum_silent: float = Field(default=90.0, ge=0, le=365)
    """Holds above this many days away from the forum."""
    score_declining: float = Field(default=-3.0, gt=-100, le=0)
    """Holds below this change in marks from one assignment to the next."""
    low_scores: float = Field(default=55.0, gt=0, le=100)
    """Holds below this average mark, out of 100."""


ATOMS = tuple(Thresholds.model_fields)
LIVE_RULES = PAPER_RULES | {atom: (atom,) for atom in ATOMS}


class ModelSettings(Section):
    """The model, its rules and its training. Any change here trains a new model."""

    preset: Literal["live", "paper"] = "live"
    """`live` forecasts from any day of a running course; `paper` is the published method."""
    seed: int = Field(default=42, ge=0, lt=2**32)
    """Seeds the weights and the order of training."""
    steps: PositiveInt = 1500
    """Most optimiser steps of the `live` preset. Little data takes fewer."""
    holdout_share: float = Field(default=0.1, gt=0, lt=1)
    """Share of people, chosen by a hash of their id, whose outcomes only the gate sees."""
    at_risk: float = Field(default=0.5, gt=0, lt=1)
    """The risk from which a student counts as at risk."""
    thresholds: Thresholds = Thresholds()
    """When each atom of the `live` preset holds."""
    rules: dict[RuleName, tuple[str, ...]] = Field(default=LIVE_RULES, min_length=1)
    """The rules of the `live` preset: a name, and the atoms that must all hold. Training sets the weights."""

    @field_validator("rules")
    @classmethod
    def _rules_join_atoms(cls, rules: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        names: dict[frozenset[str], str] = {}
        for name, body in rules.items():
            if unknown := [atom for atom in body if atom not in ATOMS]:
                raise ValueError(f"{name} names {unknown[0]!r}, but the atoms are {', '.join(ATOMS)}")
            if not body or len(set(body)) < len(body):
                raise ValueError(f"{name} must list one atom or more, each once")
            if (first := names.setdefault(frozenset(body), name)) != name:
                raise ValueError(f"{name} has the same atoms as {first}")
        return rules

    @model_validator(mode="after")
    def _paper_stays_as_published(self) -> Self:
        if self.preset == "paper" and (self.rules, self.thresholds) != (LIVE_RULES, Thresholds()):
            raise ValueError("`paper` keeps its published rules and thresholds. Use `live` to set your own")
        return self


class PromotionSettings(Section):
    """The gate that a challenger must pass to become champion."""

    days: tuple[NonNegativeInt, ...] = Field(default=(14, 28, 56, 84, 112, 168), min_length=1)
    """Days of the course on which models are judged. A course that has none of them is judged halfway."""
    cohorts: PositiveInt = 24
    """The fewest cohorts that they are judged on, starting from the most recently finished."""
    people: PositiveInt = 1500
    """Older cohorts are added until this many held-out enrolments are judged."""
    min_auc: float = Field(default=0.65, ge=0.5, le=1)
    """The floor on the mean AUC over those days, which a first model must clear too."""
    max_calibration_error: float = Field(default=0.05, ge=0, le=1)
    """The most calibration error allowed, beyond what chance alone gives a sample of that size."""
    auc_tolerance: float = Field(default=0.005, ge=0, le=1)
    """A challenger is refused if its AUC is confidently further than this below the champion's."""
    confidence: float = Field(default=0.95, gt=0.5, lt=1)
    """Of the bootstrap's bounds."""
    needs_approval: bool = False
    """A challenger that passes waits for a person, in Airflow or with `nesydrop promote`."""

    def days_of(self, length: int) -> tuple[int, ...]:
        """The days on which a course of this length is judged."""
        return tuple(day for day in self.days if day < length) or (length // 2,)


class ExplainSettings(Section):
    """How explanations and plans are made."""

    plan_days: int = Field(default=14, ge=1, le=56)
    """Days that a plan covers."""
    effort_percentile: float = Field(default=75, gt=0, le=100)
    """A plan asks no more days of study than this percentile of past students who recovered did."""
    lime_samples: int = Field(default=256, ge=64, le=5000)
    """Perturbations of each student. More give steadier bars, and take longer."""
    shap_background: int = Field(default=200, ge=1, le=1000)
    """Students, spread evenly over the cohort's risks, whom SHAP compares with."""
    seed: NonNegativeInt = 0
    """Seeds LIME's perturbations."""


Days = Annotated[int, Field(ge=1, le=3650)]
Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


class CaseloadSettings(Section):
    """How many students staff are asked to contact, and how often."""

    weekly_share: Annotated[float, Field(ge=0, le=1)] = 0.05
    """The share of each cohort that is raised to tutors in a week, spread over its working days."""
    working_days: Annotated[tuple[Weekday, ...], Field(min_length=1)] = ("Mon", "Tue", "Wed", "Thu", "Fri")
    """The days on which staff read a list. Each reads the list as of the day before."""
    capacity: NonNegativeInt | None = None
    """In place of `weekly_share`, the students raised in each cohort every night, weekends included."""
    capacities: dict[str, NonNegativeInt] = {}
    """A `capacity` for some cohorts or modules only, as in {CCC_2014J: 60, GGG: 10}."""
    overdue_days: Days = 5
    """Working days after which an open case is overdue."""
    lapse_days: Days = 15
    """Working days after which a tutor's case lapses, if nobody has tried to reach the student."""
    recovery_days: Days = 7
    """Days for which a student must stay out of risk before their case ends."""
    cool_down_days: Days = 14
    """Days for which a contact, referral or dismissal keeps a person from being raised."""
    memory_days: Days = 56
    """Days for which an ended case is remembered. Someone still at risk after that queues as new."""
    peer_limit: PositiveInt = 3
    """The most students to whom one classmate is suggested as a peer on one night."""
    trial_seed: int | None = None
    """Any number switches on the trial, in which a lottery gives out the places nearest the cut-off."""
    trial_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of a cohort's places, the last to be filled each night, that the lottery gives out."""

    @model_validator(mode="after")
    def _memory_outlasts_the_cool_down(self) -> Self:
        if self.memory_days <= self.cool_down_days:
            raise ValueError("memory_days must be more than cool_down_days")
        return self

    def capacity_of(self, module: str, presentation: str) -> int | None:
        """A cohort's fixed places each night, if it has any."""
        return self.capacities.get(f"{module}_{presentation}", self.capacities.get(module, self.capacity))


class MonitorSettings(Section):
    """When drift and lost accuracy raise an alert."""

    past_presentations: PositiveInt = 3
    """How many of a module's latest presentations a running cohort is compared with, on the same day."""
    click_factor: float = Field(default=1.35, gt=1)
    """How many times more, or fewer, clicks on an active day than usual is drift, over the course so far."""
    recent_click_factor: float = Field(default=1.55, gt=1)
    """How many times fewer is drift over the last 14 days, which vary more."""
    active_days_factor: float = Field(default=1.4, gt=1)
    """How many times more, or fewer, active days so far than usual is drift."""
    work_change: PositiveFloat = 0.15
    """The change in the share of due work handed in that is drift."""
    mark_change: PositiveFloat = 10
    """The change in the average mark, out of 100, that is drift."""
    risk_change: PositiveFloat = 0.12
    """The change in the average risk that is drift."""
    input_distance: PositiveFloat = 0.25
    """The median feature's Kolmogorov-Smirnov distance from the nearest past presentation that is drift."""
    risk_distance: PositiveFloat = 0.3
    """The same for the risks."""
    remind_days: PositiveInt = 28
    """Days before drift that has not gone away alerts again. Every report shows it meanwhile."""
    auc_loss: PositiveFloat = 0.05
    """How far the AUC of published scores may fall below the model's on the module's past presentations."""
    least_auc: float = Field(default=0.6, ge=0.5, lt=1)
    """The AUC below which published scores alert whatever the past, as for a new module."""
    calibration_error: PositiveFloat = 0.1
    """The calibration error of published scores that alerts."""


class Settings(Section):
    """Every setting of a workspace. Addresses and secrets come from the environment instead."""

    operations: OperationSettings = OperationSettings()
    tables: TableSettings = TableSettings()
    cohorts: CohortSettings = CohortSettings()
    model: ModelSettings = ModelSettings()
    promotion: PromotionSettings = PromotionSettings()
    explain: ExplainSettings = ExplainSettings()
    caseload: CaseloadSettings = CaseloadSettings()
    monitor: MonitorSettings = MonitorSettings()
    repro: ReproSettings = ReproSettings()

    @classmethod
    def read(cls, path: Path) -> "Settings":
        try:
            return cls.check(yaml.safe_load(path.read_bytes()) or {}, path)
        except yaml.YAMLError as error:
            raise NesyDropError(f"{path} is not valid YAML: {error}") from error

    @classmethod
    def check(cls, values: object, path: Path) -> "Settings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise NesyDropError(f"{path} has settings that cannot be used. " + "; ".join(faults)) from error

    def changed(self, section: str, **values: object) -> "Settings":
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
