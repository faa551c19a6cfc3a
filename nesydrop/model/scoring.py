"""A model's scores of one cohort on one day, and the on-track classmates whom each is compared with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch_geometric.data import HeteroData

from nesydrop.cohorts.graph import build_graph
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.short_range import FORECASTS, next_assignment, next_work_matrix
from nesydrop.cohorts.snapshot import Snapshot, build_timeline, cut
from nesydrop.model.network import NeSyDrop
from nesydrop.tables.dataset import CohortTables

FALLBACK_SHARE = 0.25


@dataclass(frozen=True)
class Scores:
    """Arrays have a row for each student of the snapshot. Atoms and rules are in the preset's order."""

    model: NeSyDrop
    measures: Measures
    graph: HeteroData
    embedding: np.ndarray
    observed: np.ndarray
    """Which atoms hold tonight."""
    forecast: np.ndarray
    """The probability of each atom at the end of the course."""
    strengths: np.ndarray
    weights: np.ndarray
    bias: float
    short_range: np.ndarray | None = None
    """Students by `short_range.FORECASTS`, unless the model makes none."""

    @property
    def snapshot(self) -> Snapshot:
        return self.measures.snapshot

    @property
    def outputs(self) -> dict[str, np.ndarray]:
        """What the forward pass gave."""
        names = ("embedding", "forecast", "strengths", "short_range")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    @cached_property
    def contributions(self) -> np.ndarray:
        return self.strengths * self.weights

    @cached_property
    def risk(self) -> np.ndarray:
        """Computed from the contributions, so that they add up to it exactly."""
        return expit(self.bias + self.contributions.sum(axis=1))

    @cached_property
    def at_risk(self) -> np.ndarray:
        return self.risk >= self.model.preset.at_risk

    @cached_property
    def still_there(self) -> np.ndarray:
        """The chance that each student is still studying in 14 days. NaN from a model that cannot say."""
        return self._soon("still_there")

    @cached_property
    def misses_next(self) -> np.ndarray:
        """The chance that each misses their next assignment. Also NaN for a student with none ahead."""
        return np.where(np.isnan(next_assignment(self.measures)[1]), np.nan, self._soon("misses_next"))

    def _soon(self, name: str) -> np.ndarray:
        if self.short_range is None:
            return np.full(self.measures.size, np.nan)
        return self.short_range[:, FORECASTS.index(name)]

    def frame(self) -> pd.DataFrame:
        """The columns of scores.csv, but for the two versions."""
        snapshot, preset = self.snapshot, self.model.preset
        columns = {
            "code_module": snapshot.course.module,
            "code_presentation": snapshot.course.presentation,
            "id_student": snapshot.students.id_student,
            "as_of": snapshot.course.date_of(snapshot.day).isoformat(),
            "day": snapshot.day,
            "risk": self.risk,
            "at_risk": self.at_risk,
            "bias": self.bias,
        }
        atoms = [atom.name for atom in preset.recipe.atoms]
        for prefix, names, values in (
            ("rule", [rule.name for rule in preset.rules], self.contributions),
            ("observed", atoms, self.observed),
            ("forecast", atoms, self.forecast),
        ):
            columns |= {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}
        return pd.DataFrame(columns)


def score_cohort(model: NeSyDrop, tables: CohortTables, day: int) -> Scores:
    return score_snapshot(model, cut(build_timeline(tables, model.cohort_settings), day))


@torch.no_grad()
def score_snapshot(
    model: NeSyDrop, snapshot: Snapshot, outputs: dict[str, np.ndarray] | None = None
) -> Scores:
    """Given the `Scores.outputs` of this same model and snapshot, the network is not run again."""
    measures = Measures(snapshot)
    graph = build_graph(measures, model.preset.recipe, model.preset.relations).to(model.device)
    if not outputs:
        prediction = model.eval()(graph)
        outputs = {
            "embedding": prediction.embedding.cpu().numpy(),
            "forecast": prediction.atom_logits.sigmoid().double().cpu().numpy(),
            "strengths": model.rules.strengths(prediction.atom_logits).double().cpu().numpy(),
        }
        if model.short_range:
            next_work = torch.from_numpy(next_work_matrix(measures)).to(model.device)
            soon = model.short_range(prediction.embedding, next_work)
            outputs["short_range"] = soon.sigmoid().double().cpu().numpy()
    return Scores(
        model=model,
        measures=measures,
        graph=graph,
        observed=model.preset.recipe.observe(measures),
        weights=model.rules.weights(graph.progress).double().cpu().numpy(),
        bias=float(model.rules.bias(graph.progress)),
        **outputs,
    )


def on_track(scores: Scores) -> np.ndarray:
    """Rows of the students who are not at risk or, where everyone is, of the quarter at the least risk."""
    rows = np.flatnonzero(~scores.at_risk)
    if len(rows):
        return rows
    return np.argsort(scores.risk, kind="stable")[: int(np.ceil(FALLBACK_SHARE * len(scores.risk)))]


def typical(values: np.ndarray) -> float:
    """The middle value, or NaN where most students have nothing to measure."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[(len(known) - 1) // 2]) if 2 * len(known) > len(values) else np.nan
