from dataclasses import dataclass
from functools import cached_property

import pytest

from nesydrop.cohorts.snapshot import build_timeline
from nesydrop.interventions.caseload import decide
from nesydrop.interventions.cases import Ledger
from nesydrop.interventions.contacts import as_contacts
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.pipeline.cohort_data import earlier_risks, listed_students
from nesydrop.pipeline.nights import caseload_input
from nesydrop.reports.cohort_files import write_cohort_files
from nesydrop.settings import Settings
from nesydrop.tables.dataset import CohortTables

QUICK = Settings().changed("explain", lime_samples=64, shap_background=20).changed("caseload", capacity=25)


@dataclass(frozen=True)
class Night:
    """One cohort, decided alone and with no memory."""

    tables: CohortTables
    scores: Scores
    opted_out: frozenset[str] = frozenset()
    settings: Settings = QUICK

    @cached_property
    def data(self):
        scores, settings = self.scores, self.settings
        as_of = scores.snapshot.course.date_of(scores.snapshot.day)
        caseload = decide(
            caseload_input(scores), [self.tables.course], as_of, Ledger(), as_contacts(), settings.caseload
        ).rows
        earlier = earlier_risks(scores, build_timeline(self.tables, scores.model.cohort_settings))
        return listed_students(scores, caseload, earlier, self.opted_out, settings, "3", "abc")

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        write_cohort_files(self.data, self.scores.frame(), self.opted_out, self.scores.model.preset, folder)


@pytest.fixture(scope="session")
def night_of():
    """`change` edits the scores first."""
    return lambda model, tables, day, change=lambda scores: scores: Night(
        tables, change(score_cohort(model, tables, day))
    )


@pytest.fixture(scope="session")
def night(night_of, model, dataset):
    """AAA_2024J on day 70."""
    return night_of(model, dataset.cohort("AAA_2024J"), 70)
