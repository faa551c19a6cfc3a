"""Features that tell one story, gathered into the factors that a tutor reads as LIME bars.

Perturbing one of a dozen measures of recent activity, with the others fixed, describes no possible student,
and splits one cause into many small bars of either sign. So a factor's features move together.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from nesydrop.cohorts.features.background import EDUCATION
from nesydrop.cohorts.features.feature import Feature, Topic
from nesydrop.explain.plan import counted


@dataclass(frozen=True)
class Figure:
    """A feature in words, to stand beside a bar."""

    feature: str
    wording: Callable[[int], str]
    unmeasured: str = "not known"

    def word(self, value: float) -> str:
        return self.unmeasured if math.isnan(value) else self.wording(round(value))


@dataclass(frozen=True)
class Factor:
    name: str
    label: str
    topics: tuple[Topic, ...]
    pattern: str
    """Searched for in a feature's name. A feature belongs to the first factor that it fits."""
    figures: tuple[Figure, ...]
    """The most telling first."""

    def holds(self, feature: Feature) -> bool:
        return feature.topic in self.topics and bool(re.search(self.pattern, feature.name))


def _count(feature: str, noun: str, phrase: str = "{}") -> Figure:
    return Figure(feature, lambda number: phrase.format(counted(number, noun)))


def _ago(days: int) -> str:
    return f"{counted(days, 'day')} ago" if days else "today"


def _timing(days: int) -> str:
    side = "late" if days > 0 else "early"
    return f"{counted(abs(days), 'day')} {side} on average" if days else "on the day"


# fmt: off
FACTORS = (
    Factor("last_login", "Time since the last login", ("activity",), "^idle_days|since_login|login_inactive",
           (Figure("days_since_login", _ago, "never logged in"),)),
    Factor("start", "Getting started", ("activity", "background"), "^early|^first_login|^registration",
           (_count("early_clicks", "click", "{} before the start"),
            Figure("first_login", "first login on day {}".format, "no login"))),
    Factor("resources", "Course material opened", ("activity",), "coverage|^resources",
           (_count("resources", "resource"), Figure("resources_14", "{} in the last 14 days".format))),
    Factor("activity", "Studying online", ("activity",), "",
           (_count("active_days_28", "day", "{} in the last four weeks"),
            _count("clicks", "click", "{} in all"))),
    Factor("forum", "Taking part in the forum", ("forum",), "",
           (_count("forum_days", "day", "on {}"), _count("forum_clicks", "click"))),
    Factor("punctuality", "Handing in on time", ("work",), "lateness|^late_",
           (Figure("lateness", _timing, "nothing to go by"),)),
    Factor("work", "Work handed in", ("work",), "",
           (Figure("missed", "{} missed".format), Figure("banked", "{} carried over".format),
            Figure("submissions", "{} handed in".format))),
    Factor("score", "Score so far, with missed work as 0", ("marks",), "^weighted_score",
           (Figure("weighted_score", "{} out of 100".format, "no mark yet"),)),
    Factor("mark_trend", "Direction of marks", ("marks",), "slope|fall|declining",
           (Figure("mark_slope", "{:+} from one to the next".format, "too few marks"),)),
    Factor("marks", "Marks received", ("marks",), "",
           (Figure("mean_mark", "average {}".format, "no mark yet"), _count("marks", "mark"))),
    Factor("education", "Education on entry", ("background",), "^education",
           (Figure("education", EDUCATION.__getitem__),)),
    Factor("modules_left", "Other modules left this term", ("background",), "^modules_left",
           (_count("modules_left", "module"),)),
    Factor("workload", "Study load", ("background",), "^credits|^modules",
           (_count("credits", "credit"), _count("modules_alongside", "other module"))),
    Factor("history", "Earlier modules and attempts", ("background",), "",
           (_count("attempts", "earlier attempt"), _count("earlier_fails", "module", "{} failed"),
            _count("earlier_withdrawals", "module", "{} left"),
            _count("earlier_passes", "module", "{} passed"))),
)
"""No factor holds a protected feature, or one that the whole cohort shares."""
# fmt: on


def factor_of(feature: Feature) -> Factor | None:
    return next((factor for factor in FACTORS if factor.holds(feature)), None)
