"""The Python interface for analysts: load a drop, score a cohort, explain a student."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from nesydrop.explain.results import Explanation
from nesydrop.model.network import NeSyDrop
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.model.training import train_on_courses
from nesydrop.pipeline.data import read_any_drop
from nesydrop.pipeline.one_student import explanation_of, scorable_day
from nesydrop.pipeline.promotion import serving_version
from nesydrop.pipeline.retraining import require_training_courses
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.settings import Settings


class Analysis:
    """A drop, as it stood at the end of `as_of`. Nothing is stored, registered or published.

    With a `workspace`, its settings and the model that serves that date are used. Without one, a model is
    trained on the drop's finished presentations when it is first needed. With none, the starter serves.
    """

    def __init__(self, drop: str | Path, as_of: When = None, workspace: str | Path | None = None) -> None:
        self._folder = TemporaryDirectory()
        self._serves = workspace is not None
        scratch = Path(self._folder.name)
        self._workspace = Workspace.open(workspace) if self._serves else Workspace(scratch, Settings())
        self._scores: dict[str, Scores] = {}
        self.as_of = self._workspace.as_of(as_of)
        self.dataset = read_any_drop(self._workspace, str(drop), scratch / "tables", self.as_of)

    @property
    def cohorts(self) -> list[str]:
        """Those running on the as-of date."""
        return [course.name for course in self.dataset.running(self.as_of)]

    @cached_property
    def model(self) -> NeSyDrop:
        workspace = self._workspace
        if self._serves:
            return workspace.registry.load(serving_version(workspace, self.as_of, self.dataset))
        courses = require_training_courses(self.dataset, self.as_of, workspace.settings)
        return train_on_courses(self.dataset, courses, self.as_of, workspace.settings).model

    def score(self, cohort: str) -> pd.DataFrame:
        """A row for each enrolled student, with the risk, rule and atom columns of scores.csv."""
        return self._scored(cohort).frame()

    def explain(self, cohort: str, student: str | int) -> Explanation:
        """Any enrolled student's reason, rule chain, LIME, SHAP and plan."""
        return explanation_of(self._scored(cohort), str(student), self._workspace.settings.explain)

    def _scored(self, cohort: str) -> Scores:
        if cohort not in self._scores:
            day = scorable_day(self.dataset, cohort, self.as_of)
            self._scores[cohort] = score_cohort(self.model, self.dataset.cohort(cohort), day)
        return self._scores[cohort]
