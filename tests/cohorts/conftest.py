from datetime import date

import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.settings import CohortSettings
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import CohortTables

ASSESSMENTS = [("t1", "TMA", 20, 10), ("c1", "CMA", 30, 0), ("t2", "TMA", 50, 30), ("x", "Exam", 60, 100)]
OTHERS = ["id_student", "code_module", "start_day", "end_day", "date_registration", "date_unregistration"]


@pytest.fixture
def measure(write_timeline):
    """Measures on a day, of a cohort written out as for `write_timeline`."""
    return lambda day, *rows, **named: Measures(cut(write_timeline(*rows, **named), day))


@pytest.fixture
def write_timeline():
    """The timeline of a cohort written out in the test.

    students: (id, registered, left), one for each spell; clicks: (student, resource, day, count);
    work: (assessment, student, day, banked, score, day marked); optional: assessments;
    own: (assessment, student, deadline, excused); closures: (first day, last day).
    """

    def build(
        students=(("a", -10, None),),
        clicks=(),
        work=(),
        assessments=ASSESSMENTS,
        others=(),
        own=(),
        closures=(),
        optional=(),
    ):
        def frame(rows, *columns):
            return pd.DataFrame(list(rows), columns=list(columns)).fillna(np.nan).infer_objects()

        registrations = frame(students, "id_student", "date_registration", "date_unregistration")
        blank = ["highest_education", "num_of_prev_attempts", "studied_credits", "final_result"]
        tables = CohortTables(
            Course("AAA", "2024J", date(2024, 10, 1), 200),
            frame(assessments, "id_assessment", "assessment_type", "date", "weight").assign(
                optional=lambda rows: rows.id_assessment.isin(optional)
            ),
            frame(
                [("page", "oucontent", None, None), ("forum", "forumng", None, None), ("new", "vr", 1, 2)],
                *("id_site", "activity_type", "week_from", "week_to"),
            ),
            registrations[["id_student"]].drop_duplicates().assign(**dict.fromkeys(blank, np.nan)),
            registrations,
            frame(work, "id_assessment", "id_student", "date_submitted", "is_banked", "score", "date_marked"),
            frame(clicks, "id_student", "id_site", "date", "sum_click"),
            frame(others, *OTHERS, "final_result"),
            student_deadline=frame(own, "id_assessment", "id_student", "date", "excused"),
            closures=frame(closures, "start_day", "end_day"),
        )
        return build_timeline(tables, CohortSettings())

    return build
