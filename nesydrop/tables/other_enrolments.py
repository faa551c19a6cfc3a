"""What else each cohort's students are, or have been, enrolled in."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nesydrop.tables.course import Course

_DAYS = ["start_day", "end_day", "date_registration", "date_unregistration"]


def other_enrolments(courses: list[Course], students: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """`CohortTables.other_enrolments` for each of `courses`. `students.cohort` is a position among them."""
    starts = np.array([course.start.toordinal() for course in courses])
    start = starts[students.cohort]
    everyone = students[["cohort", "id_student", "final_result"]].assign(
        code_module=pd.array([course.module for course in courses], "str")[students.cohort],
        start_day=start,
        end_day=start + np.array([course.length for course in courses])[students.cohort],
        date_registration=start + students.date_registration,
        date_unregistration=start + students.date_unregistration,
    )
    everyone = everyone.sort_values(["id_student", "start_day", "code_module"], ignore_index=True)
    person, people = pd.factorize(everyone.id_student)
    cells = (np.ones(len(everyone), bool), (person, everyone.index))
    rows_by_person = csr_array(cells, shape=(len(people), len(everyone)))
    members = everyone.groupby("cohort").indices
    for cohort in range(len(courses)):
        rows = everyone.iloc[rows_by_person[person[members.get(cohort, [])]].indices]
        rows = rows[rows.cohort != cohort].reset_index(drop=True)
        rows[_DAYS] -= starts[cohort]
        yield rows[["id_student", "code_module", *_DAYS, "final_result"]]
