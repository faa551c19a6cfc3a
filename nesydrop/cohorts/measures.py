"""What features are computed from, and how one is declared."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nesydrop.cohorts.activity import Activity
from nesydrop.cohorts.coursework import Coursework
from nesydrop.cohorts.enrolments import row_numbers
from nesydrop.cohorts.snapshot import Snapshot

Measure = Callable[["Measures"], np.ndarray]


class Measures:
    """A snapshot's activity and coursework.

    Students are compared with their own snapshot unless `cohort` is given. A what-if passes the unedited
    cohort there, so that many students can be edited at once without moving each other's percentiles.
    It must be of the same day and have the same resources.
    """

    def __init__(self, snapshot: Snapshot, cohort: "Measures | None" = None) -> None:
        self.snapshot = snapshot
        self._cohort = cohort
        self.size = len(snapshot.students)
        self.activity: Activity = Activity(snapshot, cohort.activity if cohort else None)
        self.coursework: Coursework = Coursework(
            snapshot, self.activity, cohort.coursework if cohort else None
        )
        self._values: dict[Measure, np.ndarray] = {}

    @property
    def cohort(self) -> "Measures":
        """Not stored: a reference to itself would keep its arrays until the next garbage collection."""
        return self._cohort or self

    def of(self, measure: Measure) -> np.ndarray:
        """One number for each student, computed once."""
        if measure not in self._values:
            values = self._values[measure] = np.empty(self.size)
            values[:] = measure(self)
            values.flags.writeable = False
        return self._values[measure]

    def percentile(self, measure: Measure) -> np.ndarray:
        """The share of the cohort below each student, counting ties as half."""
        values, others = self.of(measure), self.cohort.of(measure)
        others = np.sort(others[~np.isnan(others)])
        below = (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / 2
        return np.where(np.isnan(values), np.nan, below / max(len(others), 1))

    def cohort_mean(self, measure: Measure) -> np.ndarray:
        values = self.cohort.of(measure)
        known = values[~np.isnan(values)]
        return np.full(self.size, known.mean() if len(known) else np.nan)

    def cohort_median(self, measure: Measure) -> float:
        """Of a measure that everyone has."""
        values = np.sort(self.cohort.of(measure))
        return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2

    def can_measure(self, topic: "Topic") -> bool:
        """False where the whole cohort lacks the data, which is no fact about any student."""
        return self.cohort._has.get(topic, True)

    def column(self, name: str) -> np.ndarray:
        return self.snapshot.students[name].to_numpy(float)

    def level(self, name: str, levels: tuple[str, ...]) -> np.ndarray:
        """A category's position among `levels`, or NaN if it is missing or another institution's own."""
        position = {level: number for number, level in enumerate(levels)}
        return np.array([position.get(level, np.nan) for level in self.snapshot.students[name].tolist()])

    def count_enrolments(self, chosen: np.ndarray) -> np.ndarray:
        """How many of each student's other enrolments are `chosen`."""
        owner = self._enrolment_owner[chosen]
        return np.bincount(owner[owner >= 0], minlength=self.size)

    @cached_property
    def _enrolment_owner(self) -> np.ndarray:
        return row_numbers(self.snapshot.other_enrolments.id_student, self.snapshot.students.id_student)

    @cached_property
    def _has(self) -> dict[str, bool]:
        activity, work = self.activity, self.coursework
        return {
            "activity": activity.has_clicks,
            "forum": activity.has_forum,
            "work": work.has_work,
            "marks": work.has_marks,
        }


Topic = Literal["activity", "forum", "work", "marks", "background", "course", "protected"]
Unit = Literal["clicks", "days", "count", "share", "percentile", "mark", "deviations", "level", "ratio"]


@dataclass(frozen=True)
class Feature:
    """One number for each student. NaN means that there is nothing to measure yet."""

    name: str
    topic: Topic
    """`course` features are the same for a whole cohort. `protected` ones are for the paper and audits."""
    unit: Unit
    """Shares and percentiles run from 0 to 1, and marks from 0 to 100."""
    label: str
    measure: Measure
    allowance: Measure | None = None
    """What a typical classmate did while this student was not enrolled, or of work not owed by them."""

    def credited(self, measures: Measures) -> np.ndarray:
        """The model's input: the fact plus the allowance, so that joining late is not doing little."""
        fact = measures.of(self.measure)
        return fact + measures.of(self.allowance) if self.allowance else fact

    def where_measurable(self) -> "Feature":
        def measure(m: Measures) -> np.ndarray:
            return m.of(self.measure) if m.can_measure(self.topic) else np.array(np.nan)

        return replace(self, measure=measure)

    def percentile(self) -> "Feature":
        label = f"{self.label}, ranked in the cohort"
        return Feature(
            f"{self.name}_percentile", self.topic, "percentile", label, lambda m: m.percentile(self.credited)
        )
