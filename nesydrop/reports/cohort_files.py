"""The files that each cohort gets each night."""

import json
from pathlib import Path

import pandas as pd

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
from nesydrop.reports.tutors.cohort_night import CohortNight
from nesydrop.reports.tutors.index import CohortSummary
from nesydrop.reports.tutors.report import cohort_report


def write_cohort_files(night: CohortNight, folder: Path) -> CohortSummary:
    preset = night.scores.model.preset
    versions = {"model_version": str(night.model_version), "data_version": night.data_version}
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(_scores(night).assign(**versions), folder / SCORES, score_columns(preset))
    write_csv(_interventions(night).assign(**versions), folder / INTERVENTIONS, INTERVENTION_COLUMNS)
    (folder / SCHEMA).write_text(json.dumps(data_package(preset), indent=2), encoding="utf-8")
    (folder / REPORT).write_text(cohort_report(night), encoding="utf-8")
    return night.summary


def _scores(night: CohortNight) -> pd.DataFrame:
    frame = night.scores.frame()
    return frame.assign(opted_out=frame.id_student.isin(night.opted_out))


def _interventions(night: CohortNight) -> pd.DataFrame:
    plans = [student.plan for student in night.explained]
    return night.cases.assign(
        day=night.scores.snapshot.day,
        reason=[student.reason for student in night.explained],
        action=[action.text for action in night.actions],
        message=[" ".join(action.message.split()) for action in night.actions],
        plan=[plan.text for plan in plans],
        risk_after_plan=[plan.risk_after_plan for plan in plans],
        risk_carrying_on=[plan.risk_carrying_on for plan in plans],
    )
