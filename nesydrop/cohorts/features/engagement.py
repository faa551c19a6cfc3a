"""Features of a student's use of the VLE."""

from collections.abc import Iterator

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.activity import ACTIVITY_GROUPS, FORUM, days_since
from nesydrop.cohorts.measures import Feature, Measure, Measures, Topic

WINDOWS = (7, 14, 28, 56)
RECENT_WEEKS = 6


def _clicks(m: Measures) -> np.ndarray:
    return m.activity.by_day.sum(axis=1)


def _active_days(m: Measures) -> np.ndarray:
    return np.count_nonzero(m.activity.by_day, axis=1)


def _idle_days(m: Measures) -> np.ndarray:
    return np.nan_to_num(days_since(m.activity.by_age), nan=m.activity.by_age.shape[1])


def _days_since_login(m: Measures) -> np.ndarray:
    return m.snapshot.day - m.activity.last_login


def _forum_idle_days(m: Measures) -> np.ndarray:
    return np.nan_to_num(days_since(m.activity.forum_by_day[:, ::-1]), nan=m.snapshot.day)


def _idle_week_share(m: Measures) -> np.ndarray:
    weeks = m.activity.term_days // 7
    active = m.activity.by_age[:, : weeks * 7].reshape(m.size, weeks, 7).any(axis=2)
    return rowwise.ratio((~active).sum(axis=1), weeks)


def _idle_week_share_while_active(m: Measures) -> np.ndarray:
    activity = m.activity
    week = (np.arange(activity.by_day.shape[1]) + activity.first_day) // 7
    by_week = np.add.reduceat(activity.by_day, np.unique(week, return_index=True)[1], axis=1)
    return 1 - np.count_nonzero(by_week, axis=1) / (activity.last_login // 7 - activity.first_login // 7 + 1)


def _longest_gap(m: Measures) -> np.ndarray:
    active = m.activity.by_age[:, : m.activity.term_days] > 0
    day = np.arange(1, active.shape[1] + 1, dtype=np.int16)
    return (day - np.maximum.accumulate(active * day, axis=1)).max(axis=1)


def _trend(days: int) -> Measure:
    return lambda m: np.log1p(m.activity.clicks_in(days)) - np.log1p(m.activity.clicks_in(days, before=days))


def _relative_week(weeks_ago: int) -> Measure:
    def effort(m: Measures) -> np.ndarray:
        return np.log1p(m.activity.clicks_in(7, before=7 * weeks_ago))

    return lambda m: m.of(effort) - m.cohort_mean(effort)


def _window(days: int) -> Iterator[Feature]:
    span = f"in the last {days} days"
    for feature in (
        Feature(
            f"clicks_{days}", "activity", "clicks", f"Clicks {span}", lambda m: m.activity.clicks_in(days)
        ),
        Feature(
            f"active_days_{days}",
            "activity",
            "days",
            f"Days active {span}",
            lambda m: m.activity.active_days_in(days),
        ),
    ):
        yield from (feature, feature.percentile())


def _group(number: int, name: str) -> Iterator[Feature]:
    topic: Topic = "forum" if name == FORUM else "activity"
    label = f"{name.capitalize()} clicks"
    total = Feature(f"{name}_clicks", topic, "clicks", label, lambda m: m.activity.by_group[:, number])
    recent = Feature(
        f"{name}_clicks_28",
        topic,
        "clicks",
        f"{label} in the last 28 days",
        lambda m: m.activity.recently_by_group[:, number],
    )
    yield from (total, total.percentile(), recent.percentile())


# fmt: off
_RANKED = (
    Feature("clicks", "activity", "clicks", "Clicks so far", _clicks),
    Feature("active_days", "activity", "days", "Days active so far", _active_days),
    Feature("idle_days", "activity", "days", "Days without a login", _idle_days),
    Feature("coverage", "activity", "share", "Share of the commonly used resources opened",
            lambda m: m.activity.coverage()),
    Feature("current_coverage", "activity", "share", "Share opened of the resources in use now",
            lambda m: m.activity.coverage(recent=True)),
    Feature("resources", "activity", "count", "Resources opened",
            lambda m: np.diff(m.activity.by_resource.indptr)),
    Feature("resources_14", "activity", "count", "Resources opened in the last 14 days",
            lambda m: np.diff(m.activity.recently_by_resource.indptr)),
)
ENGAGEMENT = (
    *_RANKED,
    *(feature.percentile() for feature in _RANKED),
    *(feature for days in WINDOWS for feature in _window(days)),
    *(feature for number, name in enumerate(ACTIVITY_GROUPS) for feature in _group(number, name)),
    *(Feature(f"relative_week_{week}", "activity", "ratio",
              f"Clicks {7 * week + 1} to {7 * week + 7} days ago, against the cohort", _relative_week(week))
      for week in range(RECENT_WEEKS)),
    *(Feature(f"trend_{days}", "activity", "ratio", f"Change in clicks on the {days} days before",
              _trend(days)) for days in (14, 28)),
    Feature("early_clicks", "activity", "clicks", "Clicks before the course began",
            lambda m: m.activity.by_day[:, : -m.activity.first_day].sum(axis=1)),
    Feature("first_login", "activity", "days", "Day of first login", lambda m: m.activity.first_login),
    Feature("longest_gap", "activity", "days", "Longest spell without a login", _longest_gap),
    Feature("idle_week_share", "activity", "share", "Share of weeks without a login", _idle_week_share),
    Feature("click_rate", "activity", "clicks", "Clicks on an active day",
            lambda m: m.of(_clicks) / np.maximum(m.of(_active_days), 1)),
    Feature("forum_days", "forum", "days", "Days active in the forum",
            lambda m: np.count_nonzero(m.activity.forum_by_day, axis=1)),
    Feature("forum_idle_days", "forum", "days", "Days away from the forum", _forum_idle_days),
)
ENGAGEMENT_FOR_ATOMS = (
    Feature("click_span", "activity", "days", "Days from first to last login",
            lambda m: np.nan_to_num(m.activity.last_login - m.activity.first_login)),
    Feature("days_since_login", "activity", "days", "Days since the last login", _days_since_login),
    Feature("study_days_since_login", "activity", "days", "Days since the last login, holidays aside",
            lambda m: days_since(m.activity.by_age)),
    Feature("idle_week_share_while_active", "activity", "share",
            "Share of weeks without a login, between the first and the last", _idle_week_share_while_active),
)
# fmt: on
