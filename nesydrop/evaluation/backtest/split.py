"""Which cohorts a backtest learns from, and which it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from nesydrop.cohorts.labels import results_are_in
from nesydrop.errors import NesyDropError
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset


@dataclass(frozen=True)
class Split:
    training: tuple[Course, ...]
    test: tuple[Course, ...]
    days: tuple[int, ...]

    @property
    def as_of(self) -> date:
        """The day on which training takes place."""
        return max(*(course.end for course in self.training), min(course.start for course in self.test))

    @property
    def latest_presentation(self) -> str:
        """Of those in training. The baselines are tuned on it."""
        return max(self.training, key=lambda course: course.start).presentation

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before trusting the figures."""
        overlaps = {
            (earlier.presentation, later.presentation)
            for earlier in self.training
            for later in self.test
            if earlier.end >= later.start
        }
        notes = [
            f"{earlier} was still running when {later} began, so the model learns from outcomes that nobody "
            "knew then. The figures may be better than live use would have been."
            for earlier, later in sorted(overlaps)
        ]
        last = self.days[-1]
        notes += [
            f"{c.name} ends on day {c.length} and is not scored after it."
            for c in self.test
            if c.length < last
        ]
        return tuple(notes)

    def without(self, module: str) -> "Split":
        """Tested on `module`, and trained on the others."""
        return replace(
            self,
            training=tuple(course for course in self.training if course.module != module),
            test=tuple(course for course in self.test if course.module == module),
        )


def split_at(dataset: Dataset, presentations: Sequence[str], days: Sequence[int]) -> Split:
    """Train on the presentations with results that started before all of `presentations`."""
    starts: dict[str, date] = {}
    for course in sorted(dataset.courses, key=lambda course: course.start):
        starts[course.presentation] = course.start
    spelled = {name.casefold(): name for name in starts}
    if not presentations or any(name.casefold() not in spelled for name in presentations):
        raise NesyDropError(
            f"Expected test presentations among {', '.join(starts)}, got {','.join(presentations)!r}."
        )
    chosen = {spelled[name.casefold()] for name in presentations}
    test = tuple(course for course in dataset.courses if course.presentation in chosen)
    _check_days(dataset, test, days)
    first = min(test, key=lambda course: course.start)
    training = tuple(
        course
        for course in dataset.courses
        if starts[course.presentation] < first.start and results_are_in(dataset.students(course.name))
    )
    if not training:
        raise NesyDropError(
            f"No presentation with results started before {first.presentation}, so there is nothing to "
            "train on. Test a later one."
        )
    return Split(training, test, tuple(sorted(set(days))))


def _check_days(dataset: Dataset, test: tuple[Course, ...], days: Sequence[int]) -> None:
    longest = max(course.length for course in test)
    if not days or min(days) < 0 or max(days) > longest:
        raise NesyDropError(f"Expected days from 0 to {longest}, got {','.join(map(str, days))!r}.")
    for course in test:
        for day in days:
            if day <= course.length and (fault := dataset.feed_fault(course.name, day)):
                raise NesyDropError(
                    f"{course.name} cannot be scored on day {day}: {fault}. Choose other days."
                )
