"""Features of a student's use of the VLE."""

from collections.abc import Iterator

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.activity import ACTIVITY_GROUPS, FORUM, days_since
from nesydrop.cohorts.measures import Feature, Measure, Measures, Topic, Unit

WINDOWS = (7, 14, 28, 56)
RECENT_WEEKS = 6
DAYS_TO_START = 7


def _clicks(m: Measures) -> np.ndarray:
    return m.activity.by_day.sum(axis=1)


def _active_days(m: Measures) -> np.ndarray:
    return np.count_nonzero(m.activity.by_day, axis=1)


def _idle_days(m: Measures) -> np.ndarray:
    """Someone enrolled from the start who has never been seen counts the days before the course too."""
    activity = m.activity
    never = np.isnan(activity.last_active) & (activity.joined == 0)
    return np.where(never, activity.by_age.shape[1], activity.silent_days)


def _study_days_since_login(m: Measures) -> np.ndarray:
    """Infinite for someone who has had a week in which to start, and has not."""
    activity = m.activity
    enrolled = np.where(
        activity.joined, activity.days_enrolled, m.snapshot.day - m.column("date_registration")
    )
    return np.where(
        np.isnan(activity.last_active) & ~(enrolled < DAYS_TO_START), np.inf, activity.silent_days
    )


def _days_since_login(m: Measures) -> np.ndarray:
    return m.snapshot.day - m.activity.last_login


def _forum_idle_days(m: Measures) -> np.ndarray:
    activity, today = m.activity, m.snapshot.day
    visited = today - days_since(activity.forum_by_day[:, ::-1])
    since = np.where(activity.joined, np.fmax(visited, activity.joined), np.nan_to_num(visited))
    closed = activity.closed_so_far
    return today - since - (len(closed) - np.searchsorted(closed, since, "right"))


def _idle_week_share(m: Measures) -> np.ndarray:
    """Of the whole weeks that the student was enrolled for."""
    weeks = m.activity.term_days // 7
    active, absent = (
        days[:, : weeks * 7].reshape(m.size, weeks, 7).any(axis=2)
        for days in (m.activity.alive, m.activity.absent)
    )
    return rowwise.ratio((~active & ~absent).sum(axis=1), (~absent).sum(axis=1))


def _idle_week_share_while_active(m: Measures) -> np.ndarray:
    activity = m.activity
    week = (np.arange(activity.by_day.shape[1]) + activity.first_day) // 7
    by_week = np.add.reduceat(activity.by_day, np.unique(week, return_index=True)[1], axis=1)
    return 1 - np.count_nonzero(by_week, axis=1) / (activity.last_login // 7 - activity.first_login // 7 + 1)


def _longest_gap(m: Measures) -> np.ndarray:
    active = (m.activity.alive | m.activity.absent)[:, : m.activity.term_days]
    day = np.arange(1, active.shape[1] + 1, dtype=np.int16)
    return (day - np.maximum.accumulate(active * day, axis=1)).max(axis=1)


def _amount(
    name: str, unit: Unit, label: str, measure: Measure, days: int | None = None, *, before: int = 0
) -> Feature:
    """Something that builds up over a window of study `days`, or over the course so far."""

    def allowance(m: Measures) -> np.ndarray:
        absent = m.activity.absent_share(days, before=before)
        return absent * m.cohort_median(measure) if absent.any() else absent

    topic: Topic = "forum" if name.startswith(FORUM) else "activity"
    return Feature(name, topic, unit, label, measure, allowance)


def _effort(days: int, before: int) -> Measure:
    """Log clicks in a window."""
    clicks = _amount(
        "", "clicks", "", lambda m: m.activity.clicks_in(days, before=before), days, before=before
    )
    return lambda m: np.log1p(clicks.credited(m))


def _trend(days: int) -> Measure:
    recent, earlier = _effort(days, 0), _effort(days, days)
    return lambda m: recent(m) - earlier(m)


def _relative_week(weeks_ago: int) -> Measure:
    effort = _effort(7, 7 * weeks_ago)
    return lambda m: m.of(effort) - m.cohort_mean(effort)


def _window(days: int) -> Iterator[Feature]:
    span = f"in the last {days} days"
    for feature in (
        _amount(f"clicks_{days}", "clicks", f"Clicks {span}", lambda m: m.activity.clicks_in(days), days),
        _amount(
            f"active_days_{days}",
            "days",
            f"Days active {span}",
            lambda m: m.activity.active_days_in(days),
            days,
        ),
    ):
        yield from (feature, feature.percentile())


def _group(number: int, name: str) -> Iterator[Feature]:
    label = f"{name.capitalize()} clicks"
    total = _amount(f"{name}_clicks", "clicks", label, lambda m: m.activity.by_group[:, number])
    recent = _amount(
        f"{name}_clicks_28",
        "clicks",
        f"{label} in the last 28 days",
        lambda m: m.activity.recently_by_group[:, number],
        28,
    )
    yield from (total, total.percentile(), recent.percentile())


def _from_the_start(measure: Measure) -> Measure:
    """There is nothing to measure for a student who registered after the course began."""
    return lambda m: np.where(m.column("date_registration") > 0, np.nan, measure(m))


# fmt: off
_CLICKS = _amount("clicks", "clicks", "Clicks so far", _clicks)
_ACTIVE_DAYS = _amount("active_days", "days", "Days active so far", _active_days)
_RANKED = (
    _CLICKS,
    _ACTIVE_DAYS,
    Feature("idle_days", "activity", "days", "Days without a login", _idle_days),
    _amount("coverage", "share", "Share of the commonly used resources opened",
            lambda m: m.activity.coverage()),
    _amount("current_coverage", "share", "Share opened of the resources in use now",
            lambda m: m.activity.coverage(recent=True), 14),
    _amount("resources", "count", "Resources opened", lambda m: np.diff(m.activity.by_resource.indptr)),
    _amount("resources_14", "count", "Resources opened in the last 14 days",
            lambda m: np.diff(m.activity.recently_by_resource.indptr), 14),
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
            _from_the_start(lambda m: m.activity.by_day[:, : -m.activity.first_day].sum(axis=1))),
    Feature("first_login", "activity", "days", "Day of first login",
            _from_the_start(lambda m: m.activity.first_login)),
    Feature("longest_gap", "activity", "days", "Longest spell without a login", _longest_gap),
    Feature("idle_week_share", "activity", "share", "Share of weeks without a login", _idle_week_share),
    Feature("click_rate", "activity", "clicks", "Clicks on an active day",
            lambda m: _CLICKS.credited(m) / np.maximum(_ACTIVE_DAYS.credited(m), 1)),
    _amount("forum_days", "days", "Days active in the forum",
            lambda m: np.count_nonzero(m.activity.forum_by_day, axis=1)),
    Feature("forum_idle_days", "forum", "days", "Days away from the forum", _forum_idle_days),
)
ENGAGEMENT_FOR_ATOMS = (
    Feature("click_span", "activity", "days", "Days from first to last login",
            lambda m: np.nan_to_num(m.activity.last_login - m.activity.first_login)),
    Feature("days_since_login", "activity", "days", "Days since the last login", _days_since_login),
    Feature("study_days_since_login", "activity", "days", "Study days since the last login or submission",
            _study_days_since_login),
    Feature("idle_week_share_while_active", "activity", "share",
            "Share of weeks without a login, between the first and the last", _idle_week_share_while_active),
)
# fmt: on
