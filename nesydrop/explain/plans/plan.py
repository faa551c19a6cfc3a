"""A student's plan: what they could do in the coming days, and what the model makes of it."""

from dataclasses import dataclass
from datetime import date

from nesydrop.explain.wording import percent, spoken

CAVEAT = "This is the model's what-if, not a proven effect."


@dataclass(frozen=True, slots=True)
class Effort:
    """Use of the VLE over a plan's days, in all."""

    active_days: int
    clicks: int
    resources: int
    forum_days: int
    forum_clicks: int


NO_EFFORT = Effort(0, 0, 0, 0, 0)


@dataclass(frozen=True, slots=True)
class HandIn:
    id_assessment: str
    assessment_type: str
    deadline: date
    by: date
    overdue: bool


@dataclass(frozen=True, slots=True)
class Resource:
    id_site: str
    activity_type: str


@dataclass(frozen=True, slots=True)
class Plan:
    """Both risks are for the end of the day `until`."""

    days: int
    """Fewer than usual as the course ends, and 0 on its last day."""
    until: date
    steps: tuple[str, ...]
    """What to do, in words. Never empty."""
    hand_in: tuple[HandIn, ...]
    resources: tuple[Resource, ...]
    """To open for the first time, the most used first and navigation pages last."""
    effort: Effort
    """With the plan: the student's recent pace and what the plan adds to it."""
    recent_effort: Effort
    risk_after_plan: float
    risk_carrying_on: float
    threshold: float

    @property
    def outlook(self) -> str:
        """The two risks in words, with what they are worth."""
        if not self.days:
            return "The course ends today, so no plan can change the risk."
        risks = (
            f"Risk on {spoken(self.until)}: {percent(self.risk_after_plan, self.threshold)} with this plan, "
            f"{percent(self.risk_carrying_on, self.threshold)} carrying on as now."
        )
        line = self.threshold
        short = f"No plan within the effort limit gets under {line:.0%}; this is the best one found."
        return " ".join([risks, CAVEAT] if self.risk_after_plan < line else [risks, short, CAVEAT])

    @property
    def text(self) -> str:
        """The `plan` column of interventions.csv."""
        return " ".join([*(f"{step}." for step in self.steps), self.outlook])
