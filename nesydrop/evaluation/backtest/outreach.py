"""A replay of a term's contacts: how many students each order of contact would have reached in time.

A contact is in time if the student went on to fail or withdraw, and was still studying two weeks after it.
No contact really took place, so this shows who could have been reached, not who would have been helped.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nesydrop.cohorts.short_range import HORIZON_DAYS
from nesydrop.evaluation.fairness import ATTRIBUTES, FEWEST_CASES, groups_of
from nesydrop.evaluation.metrics import with_outcome
from nesydrop.tables.schema import COHORT

WEEKLY_SHARES = (0.005, 0.01, 0.02)
ORDERS = {
    "priority_score": "NeSy-Drop's queue",
    "risk": "Highest risk first",
    "days_silent": "Most days idle first",
    "random": "At random",
}
ENROLMENT = [*COHORT, "id_student"]


@dataclass(frozen=True)
class Contacts:
    """What became of the students contacted in one order, as counts of enrolments."""

    made: int
    in_time: int
    in_time_failed: int
    in_time_withdrew: int
    never_seen_again: int
    passed_anyway: int


@dataclass(frozen=True)
class GroupReach:
    attribute: str
    name: str
    dropouts: int
    """Enrolments that were scored, and ended in a fail or a withdrawal."""
    in_time: dict[str, int] | None
    """By `ORDERS`. None is too few cases."""


@dataclass(frozen=True)
class Outreach:
    share: float
    """Of a cohort's size on the first day scored, contacted on each day scored."""
    orders: dict[str, Contacts]
    groups: tuple[GroupReach, ...]


def replay_contacts(rows: pd.DataFrame, shares: tuple[float, ...] = WEEKLY_SHARES) -> tuple[Outreach, ...]:
    """`rows` are as `score_finished` gives them. Nobody is contacted twice on one module."""
    rows = with_outcome(rows)
    rows["random"] = np.random.default_rng(0).random(len(rows))
    rows["in_time"] = (rows.dropout == 1) & (rows.last_seen >= rows.day + HORIZON_DAYS)
    dropouts = rows[rows.dropout == 1].drop_duplicates(ENROLMENT)
    replays = []
    for share in shares:
        made = {order: rows.loc[_contacted(rows, order, share)] for order in ORDERS}
        counts = {order: _count(contacts) for order, contacts in made.items()}
        reached = {order: contacts[contacts.in_time] for order, contacts in made.items()}
        replays.append(Outreach(share, counts, _by_group(dropouts, reached)))
    return tuple(replays)


def _contacted(rows: pd.DataFrame, order: str, share: float) -> np.ndarray:
    """The index of each row on which its student is contacted. A blank in `order` is never contacted."""
    chosen = []
    for _, cohort in rows[[*ENROLMENT, "day", order]].groupby(COHORT):
        places = round(share * np.count_nonzero(cohort.day == cohort.day.min()))
        queue = cohort.dropna(subset=order).sort_values(["day", order], ascending=[True, False])
        person, days = pd.factorize(queue.id_student)[0], queue.day.to_numpy()
        waiting = np.ones(len(queue), bool)
        for day in np.unique(days):
            first = np.flatnonzero((days == day) & waiting[person])[:places]
            waiting[person[first]] = False
            chosen += queue.index[first].tolist()
    return np.array(chosen, int)


def _count(contacts: pd.DataFrame) -> Contacts:
    withdrew = contacts.final_result == "Withdrawn"
    return Contacts(
        made=len(contacts),
        in_time=int(contacts.in_time.sum()),
        in_time_failed=int((contacts.in_time & ~withdrew).sum()),
        in_time_withdrew=int((contacts.in_time & withdrew).sum()),
        never_seen_again=int((contacts.last_seen <= contacts.day).sum()),
        passed_anyway=int((contacts.dropout == 0).sum()),
    )


def _by_group(dropouts: pd.DataFrame, reached: dict[str, pd.DataFrame]) -> tuple[GroupReach, ...]:
    groups = []
    for attribute in ATTRIBUTES:
        counts = {order: groups_of(rows, attribute).value_counts() for order, rows in reached.items()}
        for name, size in groups_of(dropouts, attribute).value_counts(sort=False).items():
            in_time = {order: int(count.get(name, 0)) for order, count in counts.items()}
            groups.append(GroupReach(attribute, str(name), size, in_time if size >= FEWEST_CASES else None))
    return tuple(groups)
