"""A model's evaluation against outcomes, which the model card and the backtest share."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nesydrop.cohorts.examples import final_state
from nesydrop.cohorts.labels import holdout_hash
from nesydrop.cohorts.short_range import FORECASTS, FollowUp
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.evaluation.fairness import ATTRIBUTES, AttributeAudit, GroupAudit, audit
from nesydrop.evaluation.metrics import CAPACITY, KEY, Estimate, by_day, by_name, sample_figures, with_outcome
from nesydrop.interventions.priority import days_silent, priority_score
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import Preset
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.parallel import in_processes
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

FORECAST_CALIBRATION_LIMIT = 0.05
FORECAST_LABELS = {"still_there": "Still studying in 14 days", "misses_next": "Misses the next assignment"}


def score_finished(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int]
) -> pd.DataFrame:
    """Finished cohorts' scores on each of `days` that they ran, beside what later happened.

    To the columns of `Scores.frame` it adds `priority_score`, `days_silent` and the short-range forecasts;
    `dropout` (NaN where blank), `final_<atom>`, `later_<forecast>`, `last_seen`, `final_result` and
    `date_unregistration`; and `holdout_hash` and the audit's attributes.
    """

    def score(course: Course) -> list[pd.DataFrame]:
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        later = final_state(timeline, model.preset.recipe).add_prefix("final_")
        facts = timeline.students.set_index("id_student")[
            [*ATTRIBUTES, "final_result", "date_unregistration"]
        ]
        later = later.rename(columns={"final_dropout": "dropout"}).join(facts)
        later["holdout_hash"] = holdout_hash(later.index)
        follow_up = FollowUp(timeline)
        return [
            _beside_follow_up(score_snapshot(model, cut(timeline, day)), follow_up).join(
                later, on="id_student"
            )
            for day in days
            if day <= course.length
        ]

    frames = [frame for each in in_processes(score, courses, "Scoring finished cohorts") for frame in each]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _beside_follow_up(scores: Scores, follow_up: FollowUp) -> pd.DataFrame:
    labels = follow_up.labels(scores.measures).T
    return scores.frame().assign(
        priority_score=priority_score(scores),
        days_silent=days_silent(scores),
        last_seen=follow_up.last_seen(scores.measures),
        **{name: getattr(scores, name) for name in FORECASTS},
        **{f"later_{name}": values for name, values in zip(FORECASTS, labels, strict=True)},
    )


@dataclass(frozen=True)
class ForecastCheck:
    """A forecast against what happened, as means over the days scored."""

    name: str
    label: str
    forecast: float
    came_true: float
    auc: Estimate
    calibration_error: Estimate

    @property
    def calibrated(self) -> bool:
        return self.calibration_error.value <= FORECAST_CALIBRATION_LIMIT


@dataclass(frozen=True)
class Flags:
    """How the students at risk compare with those who failed or withdrew, over all the days scored."""

    dropout_rate: float
    precision: float
    """The share of those at risk who went on to fail or withdraw."""
    missed: float
    """The share of those who did who were not at risk."""
    false_alarms: float
    """The share of those who passed who were."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Flags":
        return cls(
            dropout_rate=rows.dropout.mean(),
            precision=rows.dropout[rows.at_risk].mean(),
            missed=1 - rows.at_risk[rows.dropout == 1].mean(),
            false_alarms=rows.at_risk[rows.dropout == 0].mean(),
        )


@dataclass(frozen=True)
class Evaluation:
    people: int
    students: dict[str, int]
    """Enrolments, by day."""
    accuracy: dict[str, dict[str, Estimate]]
    """By day and then `mean`, and by `metrics.FIGURES`."""
    flags: Flags
    atoms: tuple[ForecastCheck, ...]
    """Against each atom at the end of the course."""
    short_range: tuple[ForecastCheck, ...]
    audit: tuple[AttributeAudit, ...]

    def served_worse(self, measure: str) -> list[tuple[str, GroupAudit]]:
        """Each attribute's groups whose rate of `missed` or `false_alarms` is surely above everyone's."""
        return [
            (one.attribute, group)
            for one in self.audit
            for group in one.groups
            if (rate := group.figures[measure]) and rate.low > getattr(self.flags, measure)
        ]


def evaluate(rows: pd.DataFrame, preset: Preset, capacity: float = CAPACITY) -> Evaluation:
    """`rows` are as `score_finished` gives them."""
    rows = with_outcome(rows)
    atoms = (
        _check(atom.name, atom.label, as_outcome(rows, f"forecast_{atom.name}", f"final_{atom.name}"))
        for atom in preset.recipe.atoms
    )
    soon = {name: as_outcome(rows, name, f"later_{name}") for name in FORECASTS}
    return Evaluation(
        people=rows.id_student.nunique(),
        students={str(day): int(size) for day, size in rows.groupby("day").size().items()},
        accuracy=by_day(rows, sample_figures(rows, capacity)),
        flags=Flags.of(rows),
        atoms=tuple(atoms),
        short_range=tuple(_check(name, FORECAST_LABELS[name], one) for name, one in soon.items() if len(one)),
        audit=audit(rows),
    )


def as_outcome(rows: pd.DataFrame, forecast: str, happened: str) -> pd.DataFrame:
    """Rows for `metrics`, with another forecast in place of the risk, where it has an outcome."""
    claims = rows[KEY].assign(risk=rows[forecast], dropout=rows[happened].astype(float))
    return claims.dropna().reset_index(drop=True)


def _check(name: str, label: str, claims: pd.DataFrame) -> ForecastCheck:
    figures = by_name(sample_figures(claims)[-1])
    forecast, came_true = claims.groupby("day")[["risk", "dropout"]].mean().mean().tolist()
    return ForecastCheck(name, label, forecast, came_true, figures["auc"], figures["calibration_error"])
