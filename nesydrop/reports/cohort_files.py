"""The files that each cohort gets each night."""

import json
from pathlib import Path

import pandas as pd

from nesydrop.model.preset import Preset
from nesydrop.reports.cohort_data import CohortData
from nesydrop.reports.csv_files import write_csv
from nesydrop.reports.exports import (
    INTERVENTION_COLUMNS,
    INTERVENTIONS,
    REPORT,
    SCHEMA,
    SCORES,
    data_package,
    score_columns,
)
from nesydrop.reports.tutors.report import cohort_pages


def write_cohort_files(
    data: CohortData, scores: pd.DataFrame, opted_out: frozenset[str], preset: Preset, folder: Path
) -> None:
    versions = {"model_version": data.model_version, "data_version": data.data_version}
    scores = scores.assign(opted_out=scores.id_student.isin(opted_out), **versions)
    write_csv(scores, folder / SCORES, score_columns(preset))
    write_csv(interventions(data).assign(**versions), folder / INTERVENTIONS, INTERVENTION_COLUMNS)
    (folder / SCHEMA).write_text(json.dumps(data_package(preset), indent=2), encoding="utf-8")
    (folder / REPORT).write_text(cohort_pages(data)[0], encoding="utf-8")


def interventions(data: CohortData) -> pd.DataFrame:
    rows = [
        dict(card.case)
        | card.model_dump(include={"id_student", "risk", "reason"})
        | card.plan.model_dump(include={"risk_after_plan", "risk_carrying_on"})
        | {
            "action": card.action.text,
            "message": " ".join(card.action.message.split()),
            "plan": card.plan.text,
        }
        for card in data.cards
        if card.action
    ]
    return pd.DataFrame(rows, columns=[column.name for column in INTERVENTION_COLUMNS]).assign(
        code_module=data.course.module,
        code_presentation=data.course.presentation,
        as_of=data.summary.as_of.isoformat(),
        day=data.summary.day,
    )
