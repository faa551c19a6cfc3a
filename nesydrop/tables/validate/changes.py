"""A drop against the data version before it. The past should not shrink, or double."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import LEAD_DAYS, CohortEntry, through
from nesydrop.tables.validate.findings import Finding, Level, listed

FEWEST_LOST = 5
"""A fall of fewer rows than this is an ordinary correction, however small the cohort."""
FEWEST_IN_DAY = 50
"""Fewer clicks in a day may be those of a few students who have been removed."""
GROWTH = 1.5
_OR_OVERRIDE = "If the change is intended, override the block."


@dataclass(frozen=True)
class Change:
    """A cohort that is new, gone or different. A side that lacks it is None."""

    cohort: str
    before: CohortEntry | None
    after: CohortEntry | None


def changes_between(previous: Dataset, dataset: Dataset) -> tuple[Change, ...]:
    before, after = ({c.name: data.entry(c.name) for c in data.courses} for data in (previous, dataset))
    changes = (Change(name, before.get(name), after.get(name)) for name in sorted(before | after))
    return tuple(change for change in changes if change.before != change.after)


def change_findings(
    changes: tuple[Change, ...], as_of: date, tolerance: float, held: Collection[str]
) -> Iterator[Finding]:
    """These block: once accepted, the damaged drop would be what tomorrow's is compared with."""
    gone = [c.cohort for c in changes if c.before and not c.after and c.before.course.start <= as_of]
    if gone:
        title = f"cohorts of the previous data version have vanished: {listed(gone)}"
        yield Finding(Level.BLOCK, title, f"Export every cohort each night. {_OR_OVERRIDE}", "courses")
    for change in changes:
        if change.before and change.after:
            yield from _compared(change.before, change.after, as_of, tolerance, change.cohort in held)


def _compared(
    before: CohortEntry, after: CohortEntry, as_of: date, tolerance: float, is_held: bool
) -> Iterator[Finding]:
    name, remedy = after.course.name, f"Export the whole history each night, once. {_OR_OVERRIDE}"
    if before.course.start != after.course.start:
        title = f"{name} now starts on {after.course.start}, not {before.course.start}"
        yield Finding(Level.WARN, title, "All its days move with it. Check that this is meant.", "courses")
    day = min(after.course.day_of(as_of), before.course.length, after.course.length)
    if day < 0:
        return
    clicks = [np.array(through(entry.daily_clicks, day)) for entry in (before, after)]
    # Only days that the earlier drop had in full: its last may have been partial, and gaps get filled.
    settled = np.flatnonzero(clicks[0])[:-1]
    old_clicks, new_clicks = (int(daily[settled].sum()) for daily in clicks)
    counts = {("studentInfo", "students"): (before.students, after.students)}
    if not is_held:
        counts["studentVle", "past clicks"] = old_clicks, new_clicks
        old, new = (sum(through(entry.daily_submissions, day)) for entry in (before, after))
        counts["studentAssessment", "past submissions"] = old, new
    for (table, what), (old, new) in counts.items():
        if old - new >= max(FEWEST_LOST, tolerance * old):
            title = f"{name} has lost {what}: {new:,} now, {old:,} in the previous data version"
            yield Finding(Level.BLOCK, title, remedy, table)
    emptied = settled[(clicks[0][settled] >= FEWEST_IN_DAY) & (clicks[1][settled] == 0)]
    if len(emptied) and not is_held and new_clicks > (1 - tolerance) * old_clicks:
        days = listed([str(after.course.date_of(int(at) - LEAD_DAYS)) for at in emptied], 3)
        yield Finding(Level.BLOCK, f"{name} has lost all its clicks of {days}", remedy, "studentVle")
    if old_clicks >= 100 * FEWEST_LOST and new_clicks > GROWTH * old_clicks:
        title = f"{name}'s past clicks grew from {old_clicks:,} to {new_clicks:,}, as if delivered twice"
        yield Finding(Level.BLOCK, title, remedy, "studentVle")
    if after.course.end < as_of and before.outcomes - after.outcomes >= max(
        FEWEST_LOST, tolerance * before.outcomes
    ):
        title = f"{name} has lost outcomes: {after.outcomes:,} now, {before.outcomes:,} before"
        yield Finding(
            Level.WARN,
            title,
            "Nothing is learnt from it until they are back.",
            "studentInfo",
            None,
            "final_result",
        )
