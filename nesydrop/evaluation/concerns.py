"""What the monitor's checks add up to, and which of it is news."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from nesydrop.evaluation.drift import CohortDrift
from nesydrop.evaluation.published_accuracy import PublishedAccuracy

Kind = Literal["feed", "drift", "accuracy"]


@dataclass(frozen=True)
class Concern:
    key: str
    """The cohort and the check, the same from week to week."""
    kind: Kind
    text: str
    alerted: date
    """The night of its latest alert."""


@dataclass(frozen=True)
class Review:
    """One run of the monitor. It names no student."""

    as_of: date
    model_version: int
    data_version: str
    drift: tuple[CohortDrift, ...]
    accuracy: tuple[PublishedAccuracy, ...]
    concerns: tuple[Concern, ...]
    retrain: bool
    advice: str

    @property
    def alerts(self) -> tuple[str, ...]:
        return tuple(concern.text for concern in self.concerns if concern.alerted == self.as_of)


def gather_concerns(
    drift: Sequence[CohortDrift],
    accuracy: Sequence[PublishedAccuracy],
    as_of: date,
    alerted: Mapping[str, date],
    remind_days: int,
) -> tuple[Concern, ...]:
    """`alerted` holds the previous run's concerns. Lasting drift is a reminder, and accuracy is told once."""
    concerns = []
    for cohort, check, kind, text in _found(drift, accuracy):
        last = alerted.get(key := f"{cohort}/{check}", as_of)
        if kind != "accuracy" and (as_of - last).days >= remind_days:
            last = as_of
        concerns.append(Concern(key, kind, f"{cohort}. {text}.", last))
    return tuple(concerns)


def learnable(concerns: Sequence[Concern]) -> bool:
    """Whether any could be the model's fault. Drift beside a suspect feed is put down to the feed."""
    suspect = {concern.key.rpartition("/")[0] for concern in concerns if concern.kind == "feed"}
    return any(concern.key.rpartition("/")[0] not in suspect for concern in concerns)


def _found(
    drift: Sequence[CohortDrift], accuracy: Sequence[PublishedAccuracy]
) -> Iterator[tuple[str, str, Kind, str]]:
    for running in drift:
        if running.feed_fault:
            yield running.cohort, "feed", "feed", f"It cannot be scored: {running.feed_fault}"
        for reading in running.readings:
            if reading.drifted:
                yield (
                    running.cohort,
                    reading.name,
                    "feed" if reading.suggests_feed_fault else "drift",
                    str(reading),
                )
    for finished in accuracy:
        for check, text in finished.shortfalls.items():
            yield finished.cohort, check, "accuracy", text
