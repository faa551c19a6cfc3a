"""What else each cohort's students are, or have been, enrolled in."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from nesydrop.tables.course import Course

_DAYS = ["start_day", "end_day", "date_registration", "date_unregistration"]


class OtherEnrolments:
    """`students.cohort` is a position in `courses`."""

    def __init__(self, courses: list[Course], students: pd.DataFrame) -> None:
        self._starts = np.array([course.start.toordinal() for course in courses])
        start = self._starts[students.cohort]
        everyone = students[["cohort", "id_student", "final_result"]].assign(
            code_module=pd.array([course.module for course in courses], "str")[students.cohort],
            start_day=start,
            end_day=start + np.array([course.length for course in courses])[students.cohort],
            date_registration=start + students.date_registration,
            date_unregistration=start + students.date_unregistration,
        )
        self._rows = everyone.sort_values(["id_student", "start_day", "code_module"], ignore_index=True)
        self._person, people = pd.factorize(self._rows.id_student)
        cells = (np.ones(len(everyone), bool), (self._person, self._rows.index))
        self._rows_by_person = csr_array(cells, shape=(len(people), len(everyone)))
        self._members = self._rows.groupby("cohort").indices

    def of(self, cohort: int) -> pd.DataFrame:
        """Its `CohortTables.other_enrolments`."""
        people = self._person[self._members.get(cohort, [])]
        rows = self._rows.iloc[self._rows_by_person[people].indices]
        rows = rows[rows.cohort != cohort].reset_index(drop=True)
        rows[_DAYS] -= self._starts[cohort]
        return rows[["id_student", "code_module", *_DAYS, "final_result"]]
