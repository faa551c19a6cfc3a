"""How many students staff are asked to contact, and how often."""

from typing import Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from nesydrop.settings.section import Section


class CaseloadSettings(Section):
    """How many students staff are asked to contact, and how often."""

    capacity: NonNegativeInt = 25
    """Students raised in each cohort each night."""
    capacities: dict[str, NonNegativeInt] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Exceptions to `capacity`, by cohort or by module, as in {CCC_2014J: 60, GGG: 10}."""
    cool_down_days: PositiveInt = 14
    """Days for which a contact or a dismissal keeps a person from being raised."""
    memory_days: PositiveInt = 56
    """Days for which a raise is remembered. Someone still at risk after that queues as new."""
    peer_limit: PositiveInt = 3
    """The most students to whom one classmate is suggested as a peer on one night."""

    @model_validator(mode="after")
    def _memory_outlasts_the_cool_down(self) -> Self:
        if self.memory_days <= self.cool_down_days:
            raise ValueError("memory_days must be more than cool_down_days")
        return self

    def capacity_of(self, module: str, presentation: str) -> int:
        return self.capacities.get(f"{module}_{presentation}", self.capacities.get(module, self.capacity))
