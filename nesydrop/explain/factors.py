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
class Factor:
    name: str
    label: str
    topics: tuple[Topic, ...]
    pattern: str
    """Searched for in a feature's name. A feature belongs to the first factor that it fits."""
    shown: str
    """The feature whose figure stands beside the bar."""
    wording: Callable[[int], str]
    """Words for that figure, once rounded."""
    unmeasured: str = "not known"

    def holds(self, feature: Feature) -> bool:
        return feature.topic in self.topics and bool(re.search(self.pattern, feature.name))

    def word(self, value: float) -> str:
        return self.unmeasured if math.isnan(value) else self.wording(round(value))


def _count(noun: str, phrase: str = "{}") -> Callable[[int], str]:
    return lambda number: phrase.format(counted(number, noun))


def _ago(days: int) -> str:
    return f"{counted(days, 'day')} ago" if days else "today"


def _timing(days: int) -> str:
    return (
        f"{counted(abs(days), 'day')} {'late' if days > 0 else 'early'} on average" if days else "on the day"
    )


# fmt: off
FACTORS = (
    Factor("last_login", "Time since the last login", ("activity",), "^idle_days|since_login|login_inactive",
           "days_since_login", _ago, "never logged in"),
    Factor("start", "Getting started", ("activity", "background"), "^early|^first_login|^registration",
           "early_clicks", _count("click", "{} before the start")),
    Factor("resources", "Course material opened", ("activity",), "coverage|^resources",
           "resources", _count("resource")),
    Factor("recent_activity", "Activity in the last four weeks", ("activity",),
           r"_(7|14|28)(_|$)|^relative_week_[0-3]", "active_days_28", _count("day", "active on {}")),
    Factor("activity", "Activity over the whole course", ("activity",), "",
           "active_days", _count("day", "active on {}")),
    Factor("forum", "Taking part in the forum", ("forum",), "", "forum_days", _count("day", "on {}")),
    Factor("punctuality", "Handing in on time", ("work",), "lateness|^late_",
           "lateness", _timing, "nothing to go by"),
    Factor("work", "Work handed in", ("work",), "", "submissions", _count("assignment")),
    Factor("score", "Score so far, with missed work as 0", ("marks",), "^weighted_score",
           "weighted_score", "{} out of 100".format, "no mark yet"),
    Factor("mark_trend", "Direction of marks", ("marks",), "slope|declining",
           "mark_slope", "{:+} from one to the next".format, "too few marks"),
    Factor("marks", "Marks received", ("marks",), "", "mean_mark", "average {}".format, "no mark yet"),
    Factor("education", "Education on entry", ("background",), "^education",
           "education", EDUCATION.__getitem__),
    Factor("modules_left", "Other modules left this term", ("background",), "^modules_left",
           "modules_left", _count("module")),
    Factor("workload", "Study load", ("background",), "^credits|^modules", "credits", _count("credit")),
    Factor("history", "Results in earlier modules and attempts", ("background",), "",
           "attempts", _count("earlier attempt", "{} at this one")),
)
"""No factor holds a protected feature, or one that the whole cohort shares."""
# fmt: on


def factor_of(feature: Feature) -> Factor | None:
    return next((factor for factor in FACTORS if factor.holds(feature)), None)
