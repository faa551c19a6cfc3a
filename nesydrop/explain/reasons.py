"""The reason: why a student is at risk, in their own figures."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.atoms import VLE_DROP
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.explain.results import LimeBar
from nesydrop.explain.situation import WELL_BELOW, Concern, Situation, Situations, days_late
from nesydrop.explain.wording import counted, sentence, spoken
from nesydrop.model.scoring import typical

MOST_FACTS = 3
LEAST_WEIGHT = 0.01
"""A circumstance whose LIME factor adds less than this to the risk is not a reason for it."""
MARKS_BELOW = 8
LATE_DAYS = 3
FIGURES = (
    "resources",
    "mean_mark",
    "attempts",
    "modules_left",
    "credits",
    "earlier_fails",
    "earlier_withdrawals",
)


class Reasons:
    """The situation's concerns come first, in its order, then the circumstances that weigh most by LIME."""

    def __init__(self, situations: Situations) -> None:
        self._situations, self._scores = situations, situations.scores
        measures = self._scores.measures
        self._figures = {name: measures.of(FEATURES[name].measure) for name in FIGURES}
        self._figures["mean_mark"] = rowwise.mean(situations.marks)
        self._figures["lateness"] = rowwise.mean(days_late(measures))
        self._usual = {name: typical(values[situations.classmates]) for name, values in self._figures.items()}
        self._at_risk = self._scores.at_risk
        self._others = "other students" if self._at_risk.all() else "on-track classmates"
        self._today = self._scores.snapshot.course.date_of(self._scores.snapshot.day)

    def reason(self, row: int, situation: Situation, bars: tuple[LimeBar, ...]) -> str:
        signs = list(dict.fromkeys(filter(None, (self._fact(row, situation, c) for c in situation.concerns))))
        joined = [f"joined late, on {spoken(situation.joined)}"] if situation.joined else []
        if not self._at_risk[row]:
            return sentence("; ".join(["not at risk now", *signs[:MOST_FACTS], *joined]))
        weighty = [bar for bar in bars if bar.weight >= LEAST_WEIGHT]
        circumstances = dict(self._circumstances(row, situation))
        facts = [*signs, *(circumstances[bar.name] for bar in weighty if bar.name in circumstances)]
        told = (facts if signs else [self._without_concern(row), *facts])[:MOST_FACTS]
        reason = sentence("; ".join(joined + told if Concern.NEW in situation.concerns else told + joined))
        if facts:
            return reason
        heaviest = f", in which “{weighty[0].label}” weighs most" if weighty else ""
        return f"{reason} The risk is the model's forecast{heaviest}."

    def _without_concern(self, row: int) -> str:
        """An atom can hold and be no concern tonight. The card lists it, so the reason must not deny it."""
        atoms = list(compress(self._scores.model.preset.recipe.atoms, self._scores.observed[row]))
        if any(atom.name == VLE_DROP.name for atom in atoms):
            return "many weeks without a login earlier in the course"
        return "nothing pressing at present" if atoms else "no warning sign so far"

    def _fact(self, row: int, situation: Situation, concern: Concern) -> str:
        match concern:
            case Concern.NOT_STARTED:
                return "has not been seen online yet"
            case Concern.AWAY if situation.last_seen:
                unbroken = (self._today - situation.last_seen).days == situation.days_away
                days = counted(situation.days_away, "day" if unbroken else "study day")
                return f"away for {days}, last seen online on {spoken(situation.last_seen)}"
            case Concern.MISSING_WORK | Concern.EARLIER_WORK:
                if len(overdue := situation.overdue) == 1:
                    return f"has not handed in {overdue[0].dated}"
                if done := self._situations.done[row].sum():
                    return f"has not handed in {len(overdue)} of the {len(overdue) + done} pieces of work due"
                none = "neither" if len(overdue) == 2 else "none"
                return f"has handed in {none} of the {len(overdue)} pieces of work due"
            case Concern.LOW_MARKS:
                return self._marks(situation)
            case Concern.FALLING_MARKS if Concern.LOW_MARKS not in situation.concerns:
                before, last = situation.marked[-2:]
                others = f"the class averaged {last.class_mark:.0f} on the latest"
                return f"marks fell from {before.mark:.0f} to {last.mark:.0f} ({others})"
            case Concern.LITTLE_STUDY if Concern.AWAY not in situation.concerns:
                days = f"{situation.days_online} of the last {self._situations.window} study days"
                return f"online on {days} ({self._others}: {self._situations.usual_days:.0f})"
            case Concern.NO_FORUM if Concern.AWAY not in situation.concerns:
                return "has not visited the forum lately"
        return ""

    def _marks(self, situation: Situation) -> str:
        own, others = np.mean(np.array([(p.mark, p.class_mark) for p in situation.marked], float), axis=0)
        which = "one mark so far," if len(situation.marked) == 1 else "average mark"
        return f"{which} {own:.0f} out of 100 (the class averaged {others:.0f})"

    def _circumstances(self, row: int, situation: Situation) -> Iterator[tuple[str, str]]:
        """What is true and may matter, by LIME factor. NaN fails every comparison, so it gives nothing."""
        own, usual = {name: values.item(row) for name, values in self._figures.items()}, self._usual

        def count(name: str, noun: str) -> str:
            return counted(round(own[name]), noun)

        if 0 < own["resources"] < WELL_BELOW * usual["resources"] and not situation.joined:
            yield (
                "resources",
                f"has opened {count('resources', 'resource')} ({self._others}: {usual['resources']:.0f})",
            )
        gaps = [
            piece.mark - piece.class_mark for piece in situation.marked if piece.mark and piece.class_mark
        ]
        if gaps and sum(gaps) / len(gaps) <= -MARKS_BELOW and Concern.LOW_MARKS not in situation.concerns:
            yield "marks", self._marks(situation)
        if own["lateness"] >= np.fmax(usual["lateness"], 0) + LATE_DAYS:
            yield "punctuality", f"work handed in was {count('lateness', 'day')} late on average"
        if own["modules_left"] > 0:
            yield "modules_left", f"has left {count('modules_left', 'other module')} this term"
        if own["credits"] > usual["credits"]:
            yield (
                "workload",
                f"studying {count('credits', 'credit')} ({self._others}: {usual['credits']:.0f})",
            )
        if own["attempts"] > 0:
            yield "history", f"{count('attempts', 'earlier attempt')} at this module"
        elif (unfinished := own["earlier_fails"] + own["earlier_withdrawals"]) > 0:
            yield "history", f"failed or left {counted(round(unfinished), 'earlier module')}"
