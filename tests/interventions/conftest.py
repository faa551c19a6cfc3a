from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import LIVE
from nesydrop.model.scoring import score_snapshot
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables

ASSESSMENTS = [("1", "TMA", 10, 10), ("2", "CMA", 20, 10), ("3", "TMA", 30, 30), ("4", "TMA", 70, 50)]
RESOURCES = {"book": "oucontent", "forum": "forumng", "home": "homepage", "old": "resource", "quiz": "quiz"}
BACKGROUND = (
    "gender",
    "disability",
    "age_band",
    "imd_band",
    "highest_education",
    "num_of_prev_attempts",
    "studied_credits",
)


def frame(rows, columns):
    return pd.DataFrame(list(rows), columns=columns.split()).infer_objects()


@pytest.fixture
def verdict():
    """Scores of a cohort written out in the test, from an untrained model whose risks are dictated.

    risks: {student: risk}, in order of student; clicks: (student, resource, day, count);
    work: (student, assessment, day, mark); joined: {student: day}; closed: (first day, last day);
    titles: {assessment or resource: title}; cutoffs: {assessment: day};
    extensions: (assessment, student, day).
    `observed`, as {student: atoms}, replaces the atoms that the events would give. Day 0 is 1 October.
    """

    def build(
        risks,
        day=56,
        clicks=(),
        work=(),
        *,
        observed=None,
        embedding=None,
        preset=LIVE,
        joined=(),
        closed=(),
        titles=(),
        cutoffs=(),
        extensions=(),
    ):
        def titled(rows, key):
            title = rows[key].map(dict(titles))
            return rows.assign(title=title, url=("https://vle.example/" + rows[key]).where(title.notna()))

        students = pd.DataFrame({"id_student": list(risks)})
        assessments = titled(frame(ASSESSMENTS, "id_assessment assessment_type date weight"), "id_assessment")
        tables = CohortTables(
            Course("AAA", "2024J", date(2024, 10, 1), 200),
            assessments.assign(
                optional=False, cutoff=assessments.id_assessment.map(dict(cutoffs)).astype(float)
            ),
            titled(frame(RESOURCES.items(), "id_site activity_type"), "id_site").assign(
                week_from=np.nan, week_to=np.nan
            ),
            students.assign(**dict.fromkeys(BACKGROUND, np.nan)),
            students.assign(
                date_registration=students.id_student.map(dict(joined)).astype(float).fillna(-10),
                date_unregistration=np.nan,
            ),
            frame(work, "id_student id_assessment date_submitted score").assign(
                is_banked=False, date_marked=0
            ),
            frame(clicks, "id_student id_site date sum_click"),
            frame(
                (),
                "id_student code_module start_day end_day date_registration date_unregistration final_result",
            ),
            frame(extensions, "id_assessment id_student date").assign(excused=False),
            frame(closed, "start_day end_day"),
        )
        settings = CohortSettings()
        scores = score_snapshot(NeSyDrop(preset, settings), cut(build_timeline(tables, settings), day))
        strengths = np.zeros_like(scores.strengths)
        strengths[:, 0] = logit(list(risks.values()))
        atoms = [atom.name for atom in preset.recipe.atoms]
        dictated = [[atom in (observed or {}).get(student, ()) for atom in atoms] for student in risks]
        return replace(
            scores,
            embedding=np.array(embedding) if embedding else scores.embedding,
            observed=scores.observed if observed is None else np.array(dictated),
            strengths=strengths,
            weights=np.ones_like(scores.weights),
            bias=0.0,
            short_range=np.full_like(scores.short_range, np.nan),
        )

    return build
