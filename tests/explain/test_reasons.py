from dataclasses import replace

import pytest

from nesydrop.explain.explanations import explain_cohort
from nesydrop.model.scoring import score_cohort


@pytest.mark.parametrize(("last_day", "words"), [(47, "No login for 23 days"), (-99, "Has never logged in")])
def test_a_reason_gives_the_students_own_numbers_then_a_forecast_named_as_one(
    model, dataset, scores, explain_settings, last_day, words
):
    tables = dataset.cohort("AAA_2024J")
    clicks, work = tables.student_vle, tables.student_assessment
    regulars = set(clicks.id_student[clicks.date == 47])
    row, student = next((k, s) for k, s in enumerate(scores.snapshot.students.id_student) if s in regulars)
    edited = replace(
        tables,
        student_vle=clicks[(clicks.id_student != student) | (clicks.date <= last_day)],
        student_assessment=work[work.id_student != student],
    )
    due = (tables.assessments.query("assessment_type != 'Exam'").date <= 65).sum()
    reason = explain_cohort(score_cohort(model, edited, 70), explain_settings).students[row].reason
    facts, forecast = reason.split(". ")
    assert facts.startswith(f"{words}; missed {due} of the {due} assignments due")
    assert forecast.startswith("The model's forecast")
    assert forecast.endswith("% chance).")
