"""A model's evaluation against outcomes, which the model card and the backtest share."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nesydrop.cohorts.atoms import Atom
from nesydrop.cohorts.examples import final_state
from nesydrop.cohorts.labels import holdout_hash
from nesydrop.cohorts.short_range import FORECASTS, FollowUp
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.evaluation.fairness import ATTRIBUTES, AttributeAudit, audit
from nesydrop.evaluation.metrics import CAPACITY, Estimate, by_day, by_name, sample_figures, with_outcome
from nesydrop.interventions.priority import days_silent, priority_score
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import Preset
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

ATOM_CALIBRATION_LIMIT = 0.05


def score_finished(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int]
) -> pd.DataFrame:
    """Finished cohorts' scores on each of `days` that they ran, beside what later happened.

    To the columns of `Scores.frame` it adds `priority_score`, `days_silent` and the short-range forecasts;
    `dropout` (NaN where blank), `final_<atom>`, `later_<forecast>`, `last_seen`, `final_result` and
    `date_unregistration`; and `holdout_hash` and the audit's attributes.
    """
    frames = []
    for course in with_progress(courses, "Scoring finished cohorts"):
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        later = final_state(timeline, model.preset.recipe).add_prefix("final_")
        facts = timeline.students.set_index("id_student")[
            [*ATTRIBUTES, "final_result", "date_unregistration"]
        ]
        later = later.rename(columns={"final_dropout": "dropout"}).join(facts)
        later["holdout_hash"] = holdout_hash(later.index)
        follow_up = FollowUp(timeline)
        frames += [
            _beside_follow_up(score_snapshot(model, cut(timeline, day)), follow_up).join(
                later, on="id_student"
            )
            for day in days
            if day <= course.length
        ]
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
class AtomCheck:
    """A forecast atom against the atom at the end of the course, as means over the days scored."""

    name: str
    label: str
    forecast: float
    came_true: float
    auc: Estimate
    calibration_error: Estimate

    @property
    def calibrated(self) -> bool:
        return self.calibration_error.value <= ATOM_CALIBRATION_LIMIT


@dataclass(frozen=True)
class Evaluation:
    people: int
    students: dict[str, int]
    """By day."""
    accuracy: dict[str, dict[str, Estimate]]
    """By day and then `mean`, and by `metrics.FIGURES`."""
    atoms: tuple[AtomCheck, ...]
    audit: tuple[AttributeAudit, ...]


def evaluate(rows: pd.DataFrame, preset: Preset, capacity: float = CAPACITY) -> Evaluation:
    """`rows` are as `score_finished` gives them."""
    rows = with_outcome(rows)
    students = {str(day): int(size) for day, size in rows.groupby("day").size().items()}
    return Evaluation(
        people=rows.id_student.nunique(),
        students=students,
        accuracy=by_day(rows, sample_figures(rows, capacity)),
        atoms=tuple(_check(rows, atom) for atom in preset.recipe.atoms),
        audit=audit(rows),
    )


def _check(rows: pd.DataFrame, atom: Atom) -> AtomCheck:
    claims = rows.assign(risk=rows[f"forecast_{atom.name}"], dropout=rows[f"final_{atom.name}"].astype(float))
    figures = by_name(sample_figures(claims)[-1])
    forecast, came_true = claims.groupby("day")[["risk", "dropout"]].mean().mean().tolist()
    return AtomCheck(atom.name, atom.label, forecast, came_true, figures["auc"], figures["calibration_error"])
