"""The gate that a challenger must pass to become champion."""

from pydantic import Field, NonNegativeInt, PositiveInt

from nesydrop.settings.section import Section


class PromotionSettings(Section):
    """The gate that a challenger must pass to become champion."""

    days: tuple[NonNegativeInt, ...] = Field(default=(14, 28, 56, 84, 112, 168), min_length=1)
    """Days of the course on which models are judged. A course that has none of them is judged halfway."""
    cohorts: PositiveInt = 24
    """The fewest cohorts that they are judged on, starting from the most recently finished."""
    people: PositiveInt = 1500
    """Older cohorts are added until this many held-out enrolments are judged."""
    min_auc: float = Field(default=0.65, ge=0.5, le=1)
    """The floor on the mean AUC over those days, which a first model must clear too."""
    max_calibration_error: float = Field(default=0.05, ge=0, le=1)
    """The most calibration error allowed, beyond what chance alone gives a sample of that size."""
    auc_tolerance: float = Field(default=0.005, ge=0, le=1)
    """A challenger is refused if its AUC is confidently further than this below the champion's."""
    confidence: float = Field(default=0.95, gt=0.5, lt=1)
    """Of the bootstrap's bounds."""
    needs_approval: bool = False
    """A challenger that passes waits for a person, in Airflow or with `nesydrop promote`."""

    def days_of(self, length: int) -> tuple[int, ...]:
        """The days on which a course of this length is judged."""
        return tuple(day for day in self.days if day < length) or (length // 2,)
