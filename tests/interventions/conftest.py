from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.model.preset import LIVE
from nesydrop.model.scoring import Scores
from nesydrop.settings.cohorts import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables

ASSESSMENTS = [("1", "TMA", 10, 10), ("2", "CMA", 20, 10), ("3", "TMA", 30, 30), ("4", "TMA", 70, 50)]
RESOURCES = {"book": "oucontent", "forum": "forumng", "home": "homepage", "old": "resource", "quiz": "quiz"}


def frame(rows, columns):
    return pd.DataFrame(list(rows), columns=columns.split()).infer_objects()


@pytest.fixture
def verdict():
    """Scores of a cohort written out in the test, with the model's part dictated too.

    risks: {student: risk}, in order of student; clicks: (student, resource, day, count);
    work: (student, assessment, day, mark); forecast: {student: {atom: probability}}.
    `observed`, as {student: atoms}, replaces the atoms that the events would give.
    """

    def build(risks, day=56, clicks=(), work=(), forecast=None, observed=None, embedding=None, preset=LIVE):
        students = pd.DataFrame({"id_student": list(risks)})
        tables = CohortTables(
            Course("AAA", "2024J", date(2024, 10, 1), 200),
            frame(ASSESSMENTS, "id_assessment assessment_type date weight").assign(optional=False),
            frame(RESOURCES.items(), "id_site activity_type"),
            students,
            students.assign(date_registration=-10.0, date_unregistration=np.nan),
            frame(work, "id_student id_assessment date_submitted score").assign(
                is_banked=False, date_marked=0
            ),
            frame(clicks, "id_student id_site date sum_click"),
            frame(
                (),
                "id_student code_module start_day end_day date_registration date_unregistration final_result",
            ),
        )
        measures = Measures(cut(build_timeline(tables, CohortSettings()), day))
        atoms = [atom.name for atom in preset.recipe.atoms]
        dictated = [[atom in (observed or {}).get(student, ()) for atom in atoms] for student in risks]
        return Scores(
            model=SimpleNamespace(preset=preset),
            measures=measures,
            graph=None,
            embedding=np.array(embedding or [[1.0]] * len(risks)),
            observed=preset.recipe.observe(measures) if observed is None else np.array(dictated),
            forecast=np.array(
                [[(forecast or {}).get(s, {}).get(atom, 0.1) for atom in atoms] for s in risks]
            ),
            strengths=logit([[risk] for risk in risks.values()]),
            weights=np.ones(1),
            bias=0.0,
        )

    return build
