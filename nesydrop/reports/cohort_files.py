"""A cohort's CSV files, each with its data package."""

from pathlib import Path
from typing import Any

from nesydrop.model.preset import Preset
from nesydrop.reports.cohort_data import CohortData
from nesydrop.reports.csv_files import csv_bytes
from nesydrop.reports.exports import (
    INTERVENTION_COLUMNS,
    INTERVENTIONS,
    PACKAGE,
    SCORES,
    data_package,
    score_columns,
)


def write_scores(data: CohortData, scores: dict[str, Any], preset: Preset, folder: Path) -> None:
    """`scores` has every column but the two versions."""
    columns = score_columns(preset)
    table = {name: [value] * len(scores["risk"]) for name, value in _same_for_all(data).items()} | scores
    (folder / SCORES).write_bytes(csv_bytes(table, columns))
    (folder / PACKAGE).write_bytes(data_package({SCORES: columns}))


def write_interventions(data: CohortData, folder: Path) -> None:
    shared = _same_for_all(data)
    rows = [
        vars(card.case)
        | vars(card.plan)
        | shared
        | {
            "id_student": card.id_student,
            "risk": card.risk,
            "reason": card.reason,
            "action": card.action.text,
            "message": " ".join(card.action.message.split()),
            "plan": card.plan.text,
        }
        for card in data.cards
        if card.action
    ]
    table = {column.name: [row[column.name] for row in rows] for column in INTERVENTION_COLUMNS}
    (folder / INTERVENTIONS).write_bytes(csv_bytes(table))
    (folder / PACKAGE).write_bytes(data_package({INTERVENTIONS: INTERVENTION_COLUMNS}))


def _same_for_all(data: CohortData) -> dict[str, Any]:
    return {
        "code_module": data.course.module,
        "code_presentation": data.course.presentation,
        "as_of": data.summary.as_of,
        "day": data.summary.day,
        "model_version": data.model_version,
        "data_version": data.data_version,
    }
