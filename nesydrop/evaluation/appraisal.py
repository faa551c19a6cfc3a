"""What outcomes show about one model. The model card and the backtest share it."""

from dataclasses import dataclass

import pandas as pd

from nesydrop.cohorts.atoms import Atom
from nesydrop.evaluation.fairness import AttributeAudit, audit
from nesydrop.evaluation.intervals import Estimate
from nesydrop.evaluation.metrics import CAPACITY, by_day, by_name, sample_figures, with_outcome
from nesydrop.model.preset import Preset

ATOM_CALIBRATION_LIMIT = 0.05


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
class Appraisal:
    people: int
    students: dict[str, int]
    """By day."""
    accuracy: dict[str, dict[str, Estimate]]
    """By day and then `mean`, and by `metrics.FIGURES`."""
    atoms: tuple[AtomCheck, ...]
    audit: tuple[AttributeAudit, ...]


def appraise(rows: pd.DataFrame, preset: Preset, capacity: float = CAPACITY) -> Appraisal:
    """`rows` are as `score_in_hindsight` gives them."""
    rows = with_outcome(rows)
    students = {str(day): int(size) for day, size in rows.groupby("day").size().items()}
    return Appraisal(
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
