"""A model's evaluation against outcomes, which the model card and the backtest share."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nesydrop.cohorts.atoms import Atom
from nesydrop.evaluation.fairness import ATTRIBUTES, AttributeAudit, audit
from nesydrop.evaluation.metrics import CAPACITY, Estimate, by_day, by_name, sample_figures, with_outcome
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import Preset
from nesydrop.model.scoring import score_with_outcomes
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

ATOM_CALIBRATION_LIMIT = 0.05


def score_finished(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int]
) -> pd.DataFrame:
    """`score_with_outcomes`, with the audit's attributes, `final_result` and `date_unregistration`."""
    frames = []
    for course in with_progress(courses, "Scoring finished cohorts"):
        scores = score_with_outcomes(model, dataset.cohort(course.name), list(days))
        if len(scores):
            facts = dataset.students(course.name).set_index("id_student")
            columns = [*ATTRIBUTES, "final_result", "date_unregistration"]
            frames.append(scores.drop(columns=columns, errors="ignore").join(facts[columns], on="id_student"))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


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
