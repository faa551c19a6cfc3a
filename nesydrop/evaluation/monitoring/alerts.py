"""The monitor's alerts and its verdict: what was found, who acts, and whether each list can still be used."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from nesydrop.evaluation.model_evaluation import Evaluation
from nesydrop.evaluation.monitoring.drift import CohortDrift
from nesydrop.evaluation.monitoring.published import PublishedAccuracy
from nesydrop.explain.wording import counted, listed

MOST_NAMED = 5

Kind = Literal["feed", "drift", "accuracy"]


class ListUse(StrEnum):
    """What staff can do with a cohort's list, the gravest first."""

    NONE = "There is no new list until this is mended. Cases that are already open still stand."
    CHECK = "Check each student's own record before relying on what the list says of them."
    PARTLY = "The list can be used. Nobody is raised on that warning sign, so some students may be missed."
    ORDER = "The list can be used. Go by its order, not its percentages."


@dataclass(frozen=True)
class Guidance:
    kind: Kind
    cause: str
    who: str
    use: ListUse


# fmt: off
_CLICKS = Guidance("feed", "The export lost or changed clicks, or the module's site was redesigned.",
                   "The data team checks the export, then asks the module team.", ListUse.CHECK)
_INTAKE = Guidance("drift", "The students, or the way the module is taught, differ from earlier years.",
                   "The analyst asks the module team what changed.", ListUse.ORDER)
GUIDANCE = {
    "feed": Guidance("feed", "The export stopped or lost rows, or a closure is not in the drop.",
                     "The data team mends the export, or adds the closure.", ListUse.NONE),
    "widespread": Guidance("feed", "It is recorded differently here, or the threshold does not suit.",
                           "The data team checks the export, and the analyst the threshold.", ListUse.PARTLY),
    **dict.fromkeys(("clicks", "recent_clicks", "active_days"), _CLICKS),
    "work": Guidance("drift", "Deadlines or assessments changed, or submissions are missing from the export.",
                     "The module team checks the deadlines, and the data team the export.", ListUse.CHECK),
    "marks": Guidance("drift", "The assessments or their marking changed, or marks are on another scale.",
                      "The module team checks the marking, and the data team the scale.", ListUse.ORDER),
    **dict.fromkeys(("risk", "risks", "inputs"), _INTAKE),
    "auc": Guidance("accuracy", "The model no longer fits the module, or help changed many outcomes.",
                    "The analyst checks the next model's card, and tells the head of student support.",
                    ListUse.CHECK),
    "calibration": Guidance("accuracy", "More students passed, or fewer, than in earlier terms.",
                            "The analyst checks that a model has been trained on this term.", ListUse.ORDER),
}
"""By check."""
_VERDICTS = {
    ListUse.NONE: "There is no new list for {}.",
    ListUse.CHECK: "Check students' records before relying on the list for {}.",
    ListUse.PARTLY: "A warning sign is switched off for {}.",
    ListUse.ORDER: "Go by the order, not the percentages, for {}.",
}
# fmt: on


@dataclass(frozen=True)
class Alert:
    cohort: str
    key: str
    """The cohort and the check, the same from week to week."""
    kind: Kind
    text: str
    cause: str
    who: str
    use: ListUse
    alerted: date
    """The night on which it was last sent."""

    def __str__(self) -> str:
        return f"{self.text} Likely cause: {self.cause} {self.who} {self.use}"


@dataclass(frozen=True)
class Review:
    """One run of the monitor. It names no student."""

    as_of: date
    model_version: int
    data_version: str
    verdict: str
    drift: tuple[CohortDrift, ...]
    accuracy: tuple[PublishedAccuracy, ...]
    published: Evaluation | None
    alerts: Annotated[tuple[Alert, ...], Field(serialization_alias="concerns")]
    retrain: bool
    advice: str


def gather_alerts(
    drift: Sequence[CohortDrift],
    accuracy: Sequence[PublishedAccuracy],
    as_of: date,
    alerted: Mapping[str, date],
    remind_days: int,
) -> tuple[Alert, ...]:
    """`alerted` holds the previous run's alerts. Lasting drift is a reminder, and accuracy is told once."""
    alerts = []
    for cohort, check, text in _found(drift, accuracy):
        guide = GUIDANCE[check.partition(":")[0]]
        last = alerted.get(key := f"{cohort}/{check}", as_of)
        if guide.kind != "accuracy" and (as_of - last).days >= remind_days:
            last = as_of
        alerts.append(
            Alert(cohort, key, guide.kind, f"{cohort}. {text}.", guide.cause, guide.who, guide.use, last)
        )
    return tuple(alerts)


def verdict(drift: Sequence[CohortDrift], alerts: Sequence[Alert], *, starter: bool = False) -> str:
    """Whether to use the running cohorts' lists. Each is named once, under its gravest alert."""
    sentences, told = [], set[str]()
    for use, sentence in _VERDICTS.items():
        if (
            cohorts := {alert.cohort for alert in alerts if alert.use is use and alert.kind != "accuracy"}
            - told
        ):
            sentences.append(sentence.format(_named(cohorts)))
            told |= cohorts
    if rest := [cohort for cohort in drift if cohort.cohort not in told]:
        which = "The other lists" if told else "The lists"
        sentences.append(f"{which} can be used{', by their order: the model is the starter' * starter}.")
    if unchecked := {cohort.cohort for cohort in rest if cohort.unchecked}:
        sentences.append(f"No comparison with the past could be made for {_named(unchecked)}.")
    if poor := {alert.cohort for alert in alerts if alert.kind == "accuracy"}:
        sentences.append(f"Past lists fell short of the outcomes for {_named(poor)}.")
    return " ".join(sentences if drift else ["No cohort is running.", *sentences])


def learnable(alerts: Sequence[Alert]) -> bool:
    """Whether any could be the model's fault. Drift beside a suspect feed is put down to the feed."""
    suspect = {alert.cohort for alert in alerts if alert.kind == "feed"}
    return any(alert.cohort not in suspect for alert in alerts)


def _named(cohorts: set[str]) -> str:
    return listed(sorted(cohorts)) if len(cohorts) <= MOST_NAMED else counted(len(cohorts), "cohort")


def _found(
    drift: Sequence[CohortDrift], accuracy: Sequence[PublishedAccuracy]
) -> Iterator[tuple[str, str, str]]:
    for running in drift:
        if running.feed_fault:
            yield running.cohort, "feed", f"It cannot be scored: {running.feed_fault}"
        for name, definition in running.widespread.items():
            yield running.cohort, f"widespread:{name}", f"{definition}: this holds for nearly every student"
        for reading in running.readings:
            if reading.drifted:
                yield running.cohort, reading.name, str(reading)
    for finished in accuracy:
        for check, text in finished.shortfalls.items():
            yield finished.cohort, check, text
