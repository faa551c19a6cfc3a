"""LIME over factors, which are groups of raw features (level 3 of the paper's section 3.6).

Perturbing one of a dozen measures of recent activity, with the others fixed, describes no possible student,
and splits one cause into many small bars of either sign. So a factor's features move together.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.features.background import EDUCATION
from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.cohorts.measures import Feature, Measure, Measures, Topic
from nesydrop.explain.results import LimeBar
from nesydrop.explain.situation import days_late, overdue_work
from nesydrop.explain.wording import counted
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores, on_track, typical
from nesydrop.settings import ExplainSettings

KERNEL_WIDTH = 0.75
RIDGE_PENALTY = 1.0
MOST_FIGURES = 2


def surrogate_solver(same: np.ndarray) -> np.ndarray:
    """The [..., features, samples] matrix that takes the samples' risks to LIME's weights.

    `same` is [..., samples, features]: true where a sample keeps the student's own value.
    """
    features = same.shape[-1]
    closeness = np.exp(-(~same).sum(axis=-1, keepdims=True) / (2 * KERNEL_WIDTH**2 * features))
    centred = same - (same * closeness).sum(axis=-2, keepdims=True) / closeness.sum(axis=-2, keepdims=True)
    weighted = (centred * closeness).swapaxes(-1, -2)
    return np.linalg.solve(weighted @ centred + RIDGE_PENALTY * np.eye(features), weighted)


@dataclass(frozen=True)
class Figure:
    """A feature in words, to stand beside a bar."""

    feature: str | Measure
    wording: Callable[[int], str]
    unmeasured: str = "not known"

    def values(self, measures: Measures) -> np.ndarray:
        return measures.of(FEATURES[self.feature].measure if isinstance(self.feature, str) else self.feature)

    def word(self, value: float) -> str:
        return self.unmeasured if math.isnan(value) else self.wording(round(value))


@dataclass(frozen=True)
class Factor:
    name: str
    label: str
    topics: tuple[Topic, ...]
    pattern: str
    """Searched for in a feature's name. A feature belongs to the first factor that it fits."""
    figures: tuple[Figure, ...]
    """The most telling first."""

    def holds(self, feature: Feature) -> bool:
        return feature.topic in self.topics and bool(re.search(self.pattern, feature.name))


def _count(feature: str, noun: str, phrase: str = "{}") -> Figure:
    return Figure(feature, lambda number: phrase.format(counted(number, noun)))


def _ago(days: int) -> str:
    return f"{counted(days, 'day')} ago" if days else "today"


def _timing(days: int) -> str:
    side = "late" if days > 0 else "early"
    return f"{counted(abs(days), 'day')} {side} on average" if days else "on the day"


# fmt: off
FACTORS = (
    Factor("last_login", "Time since the last login", ("activity",), "^idle_days|since_login|login_inactive",
           (Figure("days_since_login", _ago, "never logged in"),)),
    Factor("start", "Getting started", ("activity", "background"), "^early|^first_login|^registration",
           (_count("early_clicks", "click", "{} before the start"),
            Figure("first_login", "first login on day {}".format, "no login"))),
    Factor("resources", "Course material opened", ("activity",), "coverage|^resources",
           (_count("resources", "resource"), Figure("resources_14", "{} in the last 14 days".format))),
    Factor("activity", "Studying online", ("activity",), "",
           (_count("active_days_28", "day", "{} in the last four weeks"),
            _count("clicks", "click", "{} in all"))),
    Factor("forum", "Taking part in the forum", ("forum",), "",
           (_count("forum_days", "day", "on {}"), _count("forum_clicks", "click"))),
    Factor("punctuality", "Handing in on time", ("work",), "lateness|^late_",
           (Figure(lambda m: rowwise.mean(days_late(m)), _timing, "nothing handed in"),)),
    Factor("work", "Work handed in", ("work",), "",
           (Figure(lambda m: overdue_work(m).sum(axis=1), "{} not handed in".format),
            Figure("banked", "{} carried over".format), Figure("submissions", "{} handed in".format))),
    Factor("score", "Score so far, with missed work as 0", ("marks",), "^weighted_score",
           (Figure("weighted_score", "{} out of 100".format, "no mark yet"),)),
    Factor("mark_trend", "Direction of marks", ("marks",), "slope|fall|declining",
           (Figure("mark_slope", "{:+} from one to the next".format, "too few marks"),)),
    Factor("marks", "Marks received", ("marks",), "",
           (Figure("mean_mark", "average {}".format, "no mark yet"), _count("marks", "mark"))),
    Factor("education", "Education on entry", ("background",), "^education",
           (Figure("education", EDUCATION.__getitem__),)),
    Factor("modules_left", "Other modules left this term", ("background",), "^modules_left",
           (_count("modules_left", "module"),)),
    Factor("workload", "Study load", ("background",), "^credits|^modules",
           (_count("credits", "credit"), _count("modules_alongside", "other module"))),
    Factor("history", "Earlier modules and attempts", ("background",), "",
           (_count("attempts", "earlier attempt"), _count("earlier_fails", "module", "{} failed"),
            _count("earlier_withdrawals", "module", "{} left"),
            _count("earlier_passes", "module", "{} passed"))),
)
"""No factor holds a protected feature, or one that the whole cohort shares."""
# fmt: on


def factor_of(feature: Feature) -> Factor | None:
    return next((factor for factor in FACTORS if factor.holds(feature)), None)


class FactorLime:
    """A sample keeps each factor as it is, or swaps it for that of the median on-track classmate.

    All students get the same pattern of swaps, so one matrix fits all their surrogates.
    """

    def __init__(self, scores: Scores, settings: ExplainSettings) -> None:
        self.scores, self.settings = scores, settings
        self.frozen = FrozenCohort(scores.model, scores.graph)
        owners = [factor_of(feature) for feature in scores.model.preset.recipe.inputs]
        self.factors = [factor for factor in FACTORS if factor in owners]
        self.members = np.array([[owner is factor for owner in owners] for factor in self.factors])
        """Factors by inputs."""
        self._classmates = on_track(scores)
        self.typical = self.frozen.features[self._classmates].median(dim=0).values

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """Students by factors: what `weights_by_library` gives, for many students at once."""
        # The library's own draws: from the legacy generator, a factor at a time, the student first.
        random = np.random.RandomState(self.settings.seed)
        random.normal(size=self.settings.lime_samples * len(self.factors))
        same = random.random_sample((len(self.factors), self.settings.lime_samples)).T >= 0.5
        same[0] = True
        return self._risks(rows, same) @ surrogate_solver(same).T * self._differs(rows)

    def weights_by_library(self, rows: np.ndarray) -> np.ndarray:
        from lime.lime_tabular import LimeTabularExplainer

        count = len(self.factors)
        weights = np.zeros((len(rows), count))
        for position in range(len(rows)):
            explainer = LimeTabularExplainer(
                np.stack([np.zeros(count), np.ones(count)]),
                mode="regression",
                categorical_features=range(count),
                discretize_continuous=False,
                feature_selection="none",
                random_state=self.settings.seed,
            )
            explanation = explainer.explain_instance(
                np.ones(count),
                lambda same, row=rows[[position]]: self._risks(row, same == 1)[0],
                num_samples=self.settings.lime_samples,
            )
            for factor, weight in explanation.as_map()[1]:
                weights[position, factor] = weight
        return weights * self._differs(rows)

    def bars(self, rows: np.ndarray, weights: np.ndarray) -> list[tuple[LimeBar, ...]]:
        """A factor in which the student is typical gets no bar."""
        columns = [
            [
                LimeBar(factor.name, factor.label, weight, *words)
                for weight, words in zip(column.tolist(), self._words(factor, rows), strict=True)
            ]
            for factor, column in zip(self.factors, weights.T, strict=True)
        ]
        return [
            tuple(sorted((bar for bar in bars if bar.weight), key=lambda bar: -abs(bar.weight)))
            for bars in zip(*columns, strict=True)
        ]

    def _words(self, factor: Factor, rows: np.ndarray) -> list[tuple[str, str]]:
        """Each student's figures and the typical ones: the first few in which they differ."""
        values = [figure.values(self.scores.measures) for figure in factor.figures]
        usual = [f.word(typical(v[self._classmates])) for f, v in zip(factor.figures, values, strict=True)]

        @cache
        def words(*own: float) -> tuple[str, str]:
            pairs = list(zip(map(Figure.word, factor.figures, own), usual, strict=True))
            shown = [pair for pair in pairs if pair[0] != pair[1]][:MOST_FIGURES] or pairs[:1]
            return ", ".join(pair[0] for pair in shown), ", ".join(pair[1] for pair in shown)

        return [words(*own) for own in np.column_stack(values)[rows].round().tolist()]

    def _risks(self, rows: np.ndarray, same: np.ndarray) -> np.ndarray:
        swapped = torch.from_numpy(~same @ self.members).to(self.typical)
        own = self.frozen.features[rows, None]
        return self.frozen.risks(
            self.frozen.edges[rows], len(same), lambda batch: torch.lerp(own[batch], self.typical, swapped)
        )

    def _differs(self, rows: np.ndarray) -> np.ndarray:
        """Where swapping changes nothing, any weight would be sampling noise."""
        return (self.frozen.features[rows] != self.typical).cpu().numpy() @ self.members.T
