"""A model's scores of finished cohorts, beside what later happened."""

from collections.abc import Sequence

import pandas as pd

from nesydrop.evaluation.groups import ATTRIBUTES
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import score_with_outcomes
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

DAYS = (14, 28, 56, 84, 112, 168)


def score_in_hindsight(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int] = DAYS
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
