"""Faults of a drop that is well formed, as far as the drop alone shows them."""

from collections.abc import Iterator
from datetime import date

from nesydrop.tables.clicks import ClickSpill
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.validate.findings import Finding, Level, listed

RECENT_DAYS, RECENT_STRAYS, RECENT_STRAY_SHARE = 7, 20, 0.05
HOLD_REMEDY = (
    "Restore the feed, with the days that it missed. If the class was away, add those days to closures. "
    "If the work is handed in elsewhere, mark it optional."
)


def held_back(dataset: Dataset, as_of: date) -> dict[str, str]:
    """The running cohorts that must not be scored, with the reason."""
    running = dataset.running(as_of)
    faults = {course.name: dataset.feed_fault(course.name, course.day_of(as_of)) for course in running}
    return {name: fault for name, fault in faults.items() if fault}


def feed_findings(dataset: Dataset, as_of: date, held: dict[str, str]) -> Iterator[Finding]:
    for name, why in held.items():
        yield Finding(Level.HOLD, f"{name} is held back: {why}", HOLD_REMEDY)
    if held and len(held) == len(dataset.running(as_of)):
        remedy = (
            "Send a complete export. If this drop is an old one, give the --as-of date that it was made for."
        )
        yield Finding(Level.BLOCK, f"The data of no running cohort reaches {as_of}", remedy)
    if unlogged := [c.name for c in dataset.courses if c.end < as_of and not dataset.entry(c.name).clicks]:
        title = f"finished cohorts have no clicks at all: {listed(unlogged)}"
        remedy = "They are learned from without their activity. Export their log, if it has been kept."
        yield Finding(Level.WARN, title, remedy, "studentVle")
    for course in dataset.courses:
        is_scored = course.is_running(as_of) and course.name not in held
        if is_scored and (reason := dataset.feed_fault(course.name, course.day_of(as_of) - 1)):
            title = f"{course.name} can be scored again, but a gap remains: the night before, {reason}"
            yield Finding(Level.WARN, title, "Send the missing days, if they can be recovered.")
        is_logged = course.end < as_of and dataset.entry(course.name).clicks
        if is_logged and (reason := dataset.feed_fault(course.name, course.length)):
            title = f"{course.name} has finished, but {reason}"
            yield Finding(
                Level.WARN, title, "Export its whole history, or leave the cohort out and override once."
            )


def doubled_clicks(courses: list[Course], clicks: ClickSpill) -> Iterator[Finding]:
    places = []
    for cohort, doubling in sorted(clicks.doubled.items()):
        course = courses[cohort]
        if doubling.days:
            first, last = course.date_of(doubling.days[0]), course.date_of(doubling.days[-1])
            places.append(
                f"{course.name} on {first}" + (f" and more days up to {last}" if last > first else "")
            )
        else:
            places.append(f"{doubling.students:,} students of {course.name}")
    if places:
        title = f"rows were delivered twice: every row is repeated for {listed(places, 3)}"
        remedy = "Look for files that overlap, or a part that was appended twice."
        yield Finding(Level.BLOCK, title, remedy, "studentVle")


def recent_strays(
    dataset: Dataset, courses: list[Course], clicks: ClickSpill, as_of: date
) -> Iterator[Finding]:
    """A tolerance over the whole table could hide the loss of one cohort's last few days."""
    for cohort in sorted({cohort for cohort, _ in clicks.strays if cohort >= 0}):
        course = courses[cohort]
        days = range(course.day_of(as_of) - RECENT_DAYS + 1, course.day_of(as_of) + 1)
        strays = sum(clicks.strays[cohort, day] for day in days)
        if strays < RECENT_STRAYS or not course.is_running(as_of):
            continue
        if strays > RECENT_STRAY_SHARE * dataset.cohort(course.name).student_vle.date.isin(days).sum():
            title = f"too many of {course.name}'s clicks in the last {RECENT_DAYS} days had to be set aside"
            remedy = "Its students would seem less active than they are. Correct the rows set aside."
            yield Finding(Level.BLOCK, title, remedy, "studentVle", count=strays)
