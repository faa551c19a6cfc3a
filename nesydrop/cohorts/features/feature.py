"""The declaration of a feature."""

from dataclasses import dataclass
from typing import Literal

from nesydrop.cohorts.measures import Measure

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

    def percentile(self) -> "Feature":
        label = f"{self.label}, ranked in the cohort"
        return Feature(
            f"{self.name}_percentile", self.topic, "percentile", label, lambda m: m.percentile(self.measure)
        )
