"""Why a student is flagged, in a sentence of facts and a sentence of forecast."""

from collections.abc import Iterator

import numpy as np

from nesydrop.cohorts.atoms import LOW_SCORES, SCORE_DECLINING
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.explain.results import LimeBar, RuleChain
from nesydrop.explain.wording import counted, percent
from nesydrop.model.scoring import Scores, on_track, typical

MOST_FACTS = 3
IDLE_DAYS = 7
WELL_BELOW = 0.6
"""Activity under this share of the on-track median is worth saying."""
MARKS_BELOW = 10
LATE_DAYS = 3
LEAST_WEIGHT = 0.01
"""A fact whose factor adds less than this to the risk is not a reason for it."""
ALWAYS_TOLD = ("last_login", "missed")
"""A tutor must hear of these, whatever their weight."""

_FIGURES = (
    *("days_since_login", "idle_days", "active_days", "active_days_28", "resources", "forum_days"),
    *("missed", "submissions", "lateness", "mean_mark", "mark_slope", "attempts", "modules_left", "credits"),
    *("earlier_fails", "earlier_withdrawals"),
)


class Reasons:
    """Facts are the student's own figures tonight, chosen by what their LIME factors add to the risk."""

    def __init__(self, scores: Scores) -> None:
        measures, classmates = scores.measures, on_track(scores)
        self._figures = {name: measures.of(FEATURES[name].measure) for name in _FIGURES}
        self._usual = {name: typical(values[classmates]) for name, values in self._figures.items()}
        self._due = int(measures.coursework.class_due.sum())
        self._window = min(28, measures.activity.by_age.shape[1])

    def reason(self, row: int, bars: tuple[LimeBar, ...], chain: RuleChain) -> str:
        weight = {bar.name: bar.weight for bar in bars}
        weight |= dict.fromkeys(ALWAYS_TOLD, np.inf)
        facts = dict(self._facts({name: values.item(row) for name, values in self._figures.items()}))
        ranked = sorted(facts, key=lambda factor: -weight.get(factor, 0))
        told = [facts[factor] for factor in ranked if weight.get(factor, 0) >= LEAST_WEIGHT][:MOST_FACTS]
        if not told and bars and bars[0].weight >= LEAST_WEIGHT:
            bar = bars[0]
            told = [f"no single warning sign, and what weighs most is {bar.label.lower()} ({bar.value})"]
        sentence = "; ".join(told or ["no single warning sign stands out"])
        return f"{sentence[0].upper()}{sentence[1:]}. {_forecast(chain)}"

    def _facts(self, own: dict[str, float]) -> Iterator[tuple[str, str]]:
        """What is worrying and true, by factor. NaN fails every comparison, so it gives no fact."""
        usual = self._usual

        def against(name: str) -> str:
            return f"(on-track classmates: {usual[name]:.0f})"

        def well_below(name: str) -> bool:
            return own["active_days"] > 0 and own[name] < WELL_BELOW * usual[name]

        def count(name: str, noun: str) -> str:
            return counted(round(own[name]), noun)

        if not own["active_days"]:
            yield "last_login", "has never logged in"
        elif own["idle_days"] >= IDLE_DAYS:
            yield "last_login", f"no login for {count('days_since_login', 'day')}"
        if own["missed"]:
            some = f"{own['missed']:.0f} of the {self._due} assignments"
            yield "missed", f"missed {some if self._due > 1 else 'the one assignment'} due"
        elif own["submissions"] < usual["submissions"]:
            yield "work", f"has handed in {count('submissions', 'assignment')} {against('submissions')}"
        if well_below("active_days_28") and own["active_days_28"]:
            days = f"{own['active_days_28']:.0f} of the last {self._window} study days"
            yield "activity", f"active on {days} {against('active_days_28')}"
        elif well_below("active_days"):
            yield "activity", f"active on {count('active_days', 'day')} in all {against('active_days')}"
        if well_below("resources"):
            yield "resources", f"has opened {count('resources', 'resource')} {against('resources')}"
        if well_below("forum_days"):
            visits = f"in the forum on {count('forum_days', 'day')} {against('forum_days')}"
            yield "forum", visits if own["forum_days"] else "has not visited the forum"
        if own["mean_mark"] < np.fmax(LOW_SCORES.threshold, usual["mean_mark"] - MARKS_BELOW):
            others = "" if np.isnan(usual["mean_mark"]) else f" {against('mean_mark')}"
            yield "marks", f"average mark {own['mean_mark']:.0f}{others}"
        if own["mark_slope"] < SCORE_DECLINING.threshold:
            yield "mark_trend", f"marks falling by {-own['mark_slope']:.0f} points an assignment"
        if own["submissions"] and own["lateness"] >= np.fmax(usual["lateness"], 0) + LATE_DAYS:
            yield "punctuality", f"work is {count('lateness', 'day')} late on average"
        if own["modules_left"]:
            yield "modules_left", f"has left {count('modules_left', 'other module')} this term"
        if own["credits"] > usual["credits"]:
            yield "workload", f"studying {count('credits', 'credit')} {against('credits')}"
        if own["attempts"] > 0:
            yield "history", f"{count('attempts', 'earlier attempt')} at this module"
        elif unfinished := round(own["earlier_fails"] + own["earlier_withdrawals"]):
            yield "history", f"failed or left {counted(unfinished, 'earlier module')}"


def _forecast(chain: RuleChain) -> str:
    """The atom behind most of the risk, where a rule's contribution is shared equally among its atoms."""
    share = dict.fromkeys((atom.name for atom in chain.atoms), 0.0)
    for rule in chain.rules:
        for name in rule.body:
            share[name] += rule.contribution / len(rule.body)
    atom = max(chain.atoms, key=lambda atom: share[atom.name])
    chance = percent(atom.forecast, 0.5)
    return f"The model's forecast for the end of the course: {atom.label.lower()} ({chance} chance)."
