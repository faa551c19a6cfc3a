"""Level 3 of the paper's section 3.6, for tutors: LIME over factors of the raw features."""

from collections.abc import Iterator

import numpy as np
import torch

from nesydrop.cohorts.features.catalogue import FEATURES
from nesydrop.explain.factors import FACTORS, Factor, Figure, factor_of
from nesydrop.explain.on_track import on_track, typical
from nesydrop.explain.results import LimeBar
from nesydrop.explain.surrogate import surrogate_solver
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores
from nesydrop.settings.explain import ExplainSettings

MOST_FIGURES = 2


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

    def _words(self, factor: Factor, rows: np.ndarray) -> Iterator[tuple[str, str]]:
        """Each student's figures and the typical ones: the first few in which they differ."""
        values = [self.scores.measures.of(FEATURES[figure.feature].measure) for figure in factor.figures]
        usual = [f.word(typical(v[self._classmates])) for f, v in zip(factor.figures, values, strict=True)]
        for own in np.column_stack(values)[rows].tolist():
            pairs = list(zip(map(Figure.word, factor.figures, own), usual, strict=True))
            shown = [pair for pair in pairs if pair[0] != pair[1]][:MOST_FIGURES] or pairs[:1]
            yield ", ".join(pair[0] for pair in shown), ", ".join(pair[1] for pair in shown)

    def _risks(self, rows: np.ndarray, same: np.ndarray) -> np.ndarray:
        swapped = torch.from_numpy(~same @ self.members).to(self.typical)
        own = self.frozen.features[rows, None]
        return self.frozen.risks(
            self.frozen.edges[rows], len(same), lambda batch: torch.lerp(own[batch], self.typical, swapped)
        )

    def _differs(self, rows: np.ndarray) -> np.ndarray:
        """Where swapping changes nothing, any weight would be sampling noise."""
        return (self.frozen.features[rows] != self.typical).cpu().numpy() @ self.members.T
