"""The model's own student features as a flat table, for the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.examples import TRAINING_DAYS, training_days
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.outcomes import dropout, lottery
from nesydrop.cohorts.snapshot import cut
from nesydrop.cohorts.timeline import build_timeline
from nesydrop.model.network import NeSyDrop
from nesydrop.progress import with_progress
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset

MOST_ROWS = 400_000


@dataclass(frozen=True)
class FeatureRows:
    facts: pd.DataFrame
    """`metrics.KEY`, dropout, lottery and idle_days."""
    features: np.ndarray
    """Unscaled, with a row for each of `facts`."""

    def take(self, chosen: np.ndarray | pd.Series) -> "FeatureRows":
        mask = np.asarray(chosen)
        return FeatureRows(self.facts[mask].reset_index(drop=True), self.features[mask])

    def sample(self, most: int) -> "FeatureRows":
        return self.take(np.random.default_rng(0).permutation(len(self.facts)) < most)


def feature_rows(
    model: NeSyDrop, dataset: Dataset, courses: Sequence[Course], days: Sequence[int] | None = None
) -> FeatureRows:
    """Everyone enrolled on `days`. Without them, training's days, sampled down to about `MOST_ROWS`."""
    students = sum(dataset.entry(course.name).starters for course in courses)
    share = 1 if days else MOST_ROWS / max(students * TRAINING_DAYS, 1)
    random = np.random.default_rng(0)
    facts, features = [], []
    for course in with_progress(courses, "Building the baselines' features"):
        timeline = build_timeline(dataset.cohort(course.name), model.cohort_settings)
        people = timeline.students.id_student
        labels = pd.DataFrame({"dropout": dropout(timeline.students), "lottery": lottery(people)}, people)
        labels = labels.assign(code_module=course.module, code_presentation=course.presentation)
        for day in days or training_days(timeline, TRAINING_DAYS):
            measures = Measures(cut(timeline, day))
            if day <= course.length and measures.size:
                kept = random.random(measures.size) < share
                enrolled = labels.loc[measures.snapshot.students.id_student].reset_index()
                facts.append(
                    enrolled.assign(day=day, idle_days=measures.of(FEATURES["idle_days"].measure))[kept]
                )
                features.append(model.preset.recipe.student_matrix(measures)[kept])
    return FeatureRows(pd.concat(facts, ignore_index=True), np.concatenate(features))
