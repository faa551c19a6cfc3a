"""A drop against the data version before it. The past should not shrink, double or be rewritten."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nesydrop.tables.dataset import Dataset
from nesydrop.tables.feeds import LEAD_DAYS, CohortEntry, through
from nesydrop.tables.read.enrolments import STUDENT, is_among
from nesydrop.tables.validate.findings import Finding, Level, block_unless_rare, listed

FEWEST_LOST = 5
"""A fall of fewer rows than this is an ordinary correction, however small the cohort."""
FEWEST_IN_DAY = 50
"""Fewer clicks in a day may be those of a few students who have been removed."""
GROWTH = 1.5
MOST, NEARLY_ALL = 0.5, 0.75
"""Resits, moderation and late paperwork change fewer of a cohort's values than these shares."""
EARLY_DAYS = 28
"""Until then, many records systems delete a student who drops a module."""
PASSES = ("Pass", "Distinction")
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
    return tuple(
        c for c in changes if not (c.before and c.after and c.before.fingerprint == c.after.fingerprint)
    )


def change_findings(
    previous: Dataset, dataset: Dataset, as_of: date, tolerance: float, held: Collection[str]
) -> Iterator[Finding]:
    """Damage blocks: once accepted, the damaged drop would be what tomorrow's is compared with."""
    changes = changes_between(previous, dataset)
    known = [(change.before, change.after) for change in changes if change.before]
    both = [(before, after) for before, after in known if after and (after.students or not before.students)]
    names = [after.course.name for _, after in both]
    gone = sorted({b.course for b, _ in known if b.course.start <= as_of} - {b.course for b, _ in both})
    if gone:
        is_history = any(course.end < as_of for course in gone)
        level = Level.BLOCK if is_history else block_unless_rare(gone, previous.courses)
        title = f"cohorts of the previous data version have vanished: {listed([c.name for c in gone])}"
        yield _finding(level, title, "Export every cohort each night, with its students.", "courses")
    for before, after in both:
        findings = [*_compared(before, after, as_of, tolerance, after.course.name in held)]
        if any(finding.level is Level.BLOCK for finding in findings):
            before = _less_deleted(before, previous, dataset)
            findings = [*_compared(before, after, as_of, tolerance, after.course.name in held)]
        yield from findings
    if names:
        yield from _rewritten(previous, dataset, names, as_of, tolerance, held)


def _finding(level: Level, title: str, remedy: str, table: str, column: str | None = None) -> Finding:
    otherwise = _OR_OVERRIDE if level is Level.BLOCK else "Nothing to do if the change is intended."
    return Finding(level, title, f"{remedy} {otherwise}", table, column=column)


def _less_deleted(before: CohortEntry, previous: Dataset, dataset: Dataset) -> CohortEntry:
    """Without the rows of students who have gone, which `_rewritten` judges, or of one deleted assessment."""
    name = before.course.name
    students, work = previous.students(name), previous.assessments(name)
    clicks, submissions = previous.clicks(name), previous.submissions(name)
    stays = students.id_student.isin(dataset.students(name).id_student).to_numpy()
    is_kept = submissions.id_student.isin(students.id_student[stays])
    if len(deleted := set(work.id_assessment) - set(dataset.assessments(name).id_assessment)) == 1:
        is_kept &= ~submissions.id_assessment.isin(deleted)
    frames = {"clicks": clicks[stays[clicks.id_student]], "submissions": submissions[is_kept]}
    return CohortEntry.of(
        before.course, before.fingerprint, frames | {"students": students, "assessments": work}
    )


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
    counts = {}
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


def _rewritten(
    previous: Dataset,
    dataset: Dataset,
    names: list[str],
    as_of: date,
    tolerance: float,
    held: Collection[str],
) -> Iterator[Finding]:
    """People and values that the previous version held, and that this one contradicts."""

    def side_by_side(part: str, key: list[str], values: list[str]) -> pd.DataFrame:
        """Of several attempts, the one with the best mark stands."""
        before, now = (
            data.stacked(names, part, [*key, *values])
            .sort_values(values[-1], ascending=False)
            .drop_duplicates(["cohort", *key])
            for data in (previous, dataset)
        )
        return before.merge(now, "left", ["cohort", *key], suffixes=("", "_now"), indicator=True)

    everyone = side_by_side("students", ["id_student"], ["final_result", "date_unregistration"])
    missing = everyone._merge == "left_only"
    people = everyone[~missing]
    early = [name for name in names if dataset.course(name).day_of(as_of) <= EARLY_DAYS]
    dropped = (
        missing & everyone.cohort.isin(early) & (missing.groupby(everyone.cohort).transform("mean") <= MOST)
    )
    if dropped.any():
        dropped &= ~is_among(everyone, dataset.stacked(early, "students", ["id_student"]))
    results = people.dropna(subset=["final_result", "final_result_now"])
    passed, passes = results.final_result.isin(PASSES), results.final_result_now.isin(PASSES)
    had_left, has_left = people.date_unregistration.notna(), people.date_unregistration_now.notna()
    marks = side_by_side("submissions", ["id_assessment", "id_student"], ["score"])
    marks = marks[(marks.score > 0) & ~marks.cohort.isin(held)].merge(people[STUDENT])
    marks = marks.merge(dataset.stacked(names, "assessments", ["id_assessment"]))
    pieces = "assessment " + marks.id_assessment + " of " + marks.cohort

    # fmt: off
    checks = (
        ("studentInfo", "id_student", "students of the previous data version are missing",
         _where(missing & ~dropped, everyone, tolerance)),
        ("studentInfo", "final_result", "earlier passes have become fails or withdrawals",
         _where(~passes[passed], results, tolerance)),
        ("studentInfo", "final_result", "earlier fails and withdrawals have become passes",
         _where(passes[~passed], results, NEARLY_ALL, rare_in=dataset)),
        ("studentRegistration", "date_unregistration", "leaving dates have been wiped",
         _where(~has_left[had_left], people, NEARLY_ALL)),
        ("studentRegistration", "date_unregistration", "nearly everyone has gained a leaving date",
         _where(has_left[~had_left], people, NEARLY_ALL, rare_in=dataset)),
        ("studentAssessment", "score", "marks have gone, or have lost over half their value",
         _where(~(marks.score_now >= marks.score / 2), marks, MOST, pieces, rare_in=dataset)),
    )
    # fmt: on
    remedies = {
        "id_student": "Keep those who left in the export, and spell each identifier as before: opt-outs and "
        "cases go by them."
    }
    for table, column, title, (level, where) in checks:
        if where:
            remedy = remedies.get(column, "Check how the export fills this column.")
            yield _finding(level, f"{title}: {where}", remedy, table, column)


def _where(
    changed: pd.Series,
    rows: pd.DataFrame,
    share: float,
    places: pd.Series | None = None,
    rare_in: Dataset | None = None,
) -> tuple[Level, str]:
    """The cohorts, or other `places`, in which that share of `rows` has changed, or else all together.

    With `rare_in`, the change is one that resits, a cancellation or fresh marking bring to a few cohorts.
    """
    places = rows.cohort if places is None else places
    each = changed.groupby(places).agg(["sum", "size"])
    for counts in (each, each.sum().to_frame("all the cohorts that changed").T):
        if len(found := counts[counts["sum"] >= np.maximum(FEWEST_LOST, share * counts["size"])]):
            level = Level.BLOCK
            if rare_in:
                shown = places.isin(found.index) | (counts is not each)
                affected = rows.cohort[changed.reindex(rows.index, fill_value=False) & shown].unique()
                level = block_unless_rare([*map(rare_in.course, affected)], rare_in.courses)
            return level, listed(
                [f"{n:,} of {total:,} in {place}" for place, n, total in found.itertuples()], 3
            )
    return Level.BLOCK, ""
