"""Scoring students with events added, through the real feature code."""

import numpy as np

from nesydrop.cohorts.edits import edited
from nesydrop.cohorts.graph import TARGETS, compact_graph
from nesydrop.cohorts.timeline import Clicks, Work
from nesydrop.model.frozen_cohort import FrozenCohort
from nesydrop.model.scoring import Scores


class WhatIf:
    """Each edited student is scored as if they alone had changed, so edits never affect each other."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._frozen = FrozenCohort(scores.model, scores.graph)

    def risk(self, rows: np.ndarray, clicks: Clicks, work: Work) -> np.ndarray:
        """Of ascending `rows`, with `clicks` added and `work` in place of theirs. Both index `rows`."""
        preset = self.scores.model.preset
        relations = tuple(name for name in preset.relations if TARGETS[name] != "student")
        graph = compact_graph(edited(self.scores.measures, rows, work, clicks), preset.recipe, relations)
        return self._frozen.risk_if(rows, graph)
