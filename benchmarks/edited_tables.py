"""The oracle for plans: tables edited to follow one, row by row, and scored by an ordinary full run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nesydrop.cohorts.snapshot import Clicks
from nesydrop.explain.plans.planner import Planner
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.tables.dataset import CohortTables


def risk_by_full_run(tables: CohortTables, scores: Scores, planner: Planner, row: int) -> float:
    """The risk at the plan's end, where this one student follows it and the others carry on."""
    events, status_quo = planner.demands(np.array([row])), planner.status_quo
    submitted = status_quo.submitted.copy()
    submitted[row] = events.submitted[0]
    planned = replace(events.clicks, student=events.clicks.student + row)

    today, registration = scores.snapshot.day, tables.student_registration
    others = tables.other_enrolments
    edited = replace(
        tables,
        student_vle=_student_vle(tables, scores, status_quo.clicks, planned),
        student_assessment=_student_assessment(tables, scores, submitted),
        student_registration=registration.assign(
            date_registration=registration.date_registration.mask(lambda day: day > today, np.inf),
            date_unregistration=registration.date_unregistration.mask(lambda day: day > today),
        ),
        other_enrolments=others.assign(
            date_unregistration=others.date_unregistration.mask(lambda day: day > today),
            final_result=others.final_result.mask(
                others.end_day + scores.snapshot.settings.marking_days > today
            ),
        )[(others.start_day <= today) & ~(others.date_registration > today)],
    )
    later = score_cohort(scores.model, edited, status_quo.snapshot.day)
    return float(later.risk[row])


def _student_vle(tables: CohortTables, scores: Scores, *added: Clicks) -> pd.DataFrame:
    snapshot, rows = scores.snapshot, tables.student_vle
    new = [
        pd.DataFrame(
            {
                "id_student": pd.Categorical(snapshot.students.id_student, dtype=rows.id_student.dtype)[
                    clicks.student
                ],
                "id_site": pd.Categorical(snapshot.resources.id_site, dtype=rows.id_site.dtype)[
                    clicks.resource
                ],
                "date": clicks.day,
                "sum_click": clicks.count,
            }
        )
        for clicks in added
    ]
    together = pd.concat([rows[rows.date <= snapshot.day], *new])
    return together.groupby(["id_student", "id_site", "date"], observed=True, as_index=False).sum()


def _student_assessment(tables: CohortTables, scores: Scores, submitted: np.ndarray) -> pd.DataFrame:
    """Every mark that is still to come is the student's own average, or else the cohort's."""
    snapshot, rows = scores.snapshot, tables.student_assessment
    past = rows[(rows.date_submitted <= snapshot.day) & rows.id_student.isin(snapshot.students.id_student)]
    kind = past.id_assessment.map(tables.assessments.set_index("id_assessment").assessment_type)
    wait = np.where((kind == "CMA") | past.is_banked, 0, snapshot.settings.marking_days)
    expected = past.date_submitted + wait
    known = (past.date_marked.fillna(expected) <= snapshot.day) & past.score.notna()
    averages = pd.DataFrame(snapshot.work.score, index=snapshot.students.id_student).mean(axis=1)

    students, assessments = np.nonzero(~np.isnan(submitted))
    new = pd.DataFrame(
        {
            "id_student": snapshot.students.id_student.to_numpy()[students],
            "id_assessment": snapshot.assessments.id_assessment.to_numpy()[assessments],
            "date_submitted": submitted[students, assessments],
            "is_banked": False,
        }
    )
    to_come = pd.concat([past[~known & (expected > snapshot.day)], new], ignore_index=True)
    to_come = to_come.assign(
        score=to_come.id_student.map(averages).fillna(averages.mean()), date_marked=np.nan
    )
    never_marked = past[~known & (expected <= snapshot.day)].assign(score=np.nan)
    return pd.concat([past[known], never_marked, to_come], ignore_index=True)
