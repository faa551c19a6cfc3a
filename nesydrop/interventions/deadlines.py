"""Assessments as a tutor names them."""

import numpy as np

from nesydrop.cohorts.snapshot import Snapshot
from nesydrop.explain.plan import spoken


class Deadlines:
    """Lists and arrays are in the order of the snapshot's assessments."""

    def __init__(self, snapshot: Snapshot) -> None:
        assessments = snapshot.assessments
        self.snapshot = snapshot
        self.days = assessments.date.to_numpy(float)
        self.names = (assessments.assessment_type.astype(str) + " " + assessments.id_assessment).tolist()
        self.dates = ["" if np.isnan(day) else spoken(snapshot.course.date_of(int(day))) for day in self.days]

    def upcoming(self, row: int) -> str:
        """The next piece of work that the student has yet to hand in, with its date. Empty if none."""
        ahead = np.flatnonzero((self.days >= self.snapshot.day) & np.isnan(self.snapshot.work.submitted[row]))
        return f"{self.names[ahead[0]]}, due {self.dates[ahead[0]]}" if len(ahead) else ""
