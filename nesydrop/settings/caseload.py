"""How many students staff are asked to contact, and how often."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from nesydrop.settings.section import Section

Days = Annotated[int, Field(ge=1, le=3650)]
Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


class CaseloadSettings(Section):
    """How many students staff are asked to contact, and how often."""

    weekly_share: Annotated[float, Field(ge=0, le=1)] = 0.05
    """The share of each cohort that is raised to tutors in a week, spread over its working days."""
    working_days: Annotated[tuple[Weekday, ...], Field(min_length=1)] = ("Mon", "Tue", "Wed", "Thu", "Fri")
    """The days on which staff read a list. Each reads the list as of the day before."""
    capacity: NonNegativeInt | None = None
    """In place of `weekly_share`, the students raised in each cohort every night, weekends included."""
    capacities: dict[str, NonNegativeInt] = {}  # noqa: RUF012 (pydantic copies defaults)
    """A `capacity` for some cohorts or modules only, as in {CCC_2014J: 60, GGG: 10}."""
    overdue_days: Days = 5
    """Working days after which an open case is overdue."""
    lapse_days: Days = 15
    """Working days after which a tutor's case lapses, if nobody has tried to reach the student."""
    recovery_days: Days = 7
    """Days for which a student must stay out of risk before their case ends."""
    cool_down_days: Days = 14
    """Days for which a contact, referral or dismissal keeps a person from being raised."""
    memory_days: Days = 56
    """Days for which an ended case is remembered. Someone still at risk after that queues as new."""
    peer_limit: PositiveInt = 3
    """The most students to whom one classmate is suggested as a peer on one night."""
    trial_seed: int | None = None
    """Any number switches on the trial, in which a lottery gives out the places nearest the cut-off."""
    trial_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of a cohort's places, the last to be filled each night, that the lottery gives out."""

    @model_validator(mode="after")
    def _memory_outlasts_the_cool_down(self) -> Self:
        if self.memory_days <= self.cool_down_days:
            raise ValueError("memory_days must be more than cool_down_days")
        return self

    def capacity_of(self, module: str, presentation: str) -> int | None:
        """A cohort's fixed places each night, if it has any."""
        return self.capacities.get(f"{module}_{presentation}", self.capacities.get(module, self.capacity))
