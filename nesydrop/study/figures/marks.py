"""What the figures share: names, colours and plain kinds of chart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from nesydrop.interventions.terms import Intervention
from nesydrop.reports.charts import COLOURS, figure

BLUE, ORANGE, GREEN, PINK, GREY = COLOURS[:5]

LABELS = {
    "logistic_regression": "Logistic regression",
    "random_forest": "Random forest",
    "xgboost": "XGBoost",
    "gcn": "GCN",
    "graphsage": "GraphSAGE",
    "gnn_only": "GNN-only",
    "nesydrop": "NeSy-Drop",
    "uniform_weights": "Uniform rule weights",
    "no_co_accessed": "No co_accessed edges",
    "no_forum_features": "No forum features",
    "no_graph": "No graph",
    "no_curriculum": "No curriculum",
    "no_atom_inputs": "No atoms among the inputs",
    "none": "No route",
} | {kind.value: kind.value.replace("_", " ").capitalize().replace("Vle", "VLE") for kind in Intervention}


def panels(*titles: str, height: float = 3.2, **options: Any) -> list[Axes]:
    """Side by side across the page."""
    row = list(figure(11, height).subplots(1, len(titles), squeeze=False, **options)[0])
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, fontsize=10, loc="left")
    return row


def by_row(rows: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index")


def bars(
    axes: Axes,
    values: pd.DataFrame | pd.Series,
    *,
    stacked: bool = False,
    percent: bool = False,
    colours: Sequence[Any] = COLOURS,
) -> None:
    """Rows run from the top. For each column, `colours` has a colour, or one for each row."""
    frame = pd.DataFrame(values).astype(float)
    rows, thickness = np.arange(len(frame)), 0.8 / (1 if stacked else max(frame.shape[1], 1))
    starts = (frame.cumsum(axis=1) - frame) * stacked
    for number, name in enumerate(frame):
        place = rows if stacked else rows - 0.4 + (number + 0.5) * thickness
        axes.barh(place, frame[name], thickness, left=starts[name], color=colours[number], label=name)
    _name_rows(axes, frame)
    if percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def dots(axes: Axes, frame: pd.DataFrame) -> None:
    """As `bars`, for figures such as an AUC, whose axis does not start at 0."""
    for name, colour, marker in zip(frame, COLOURS, "osD^", strict=False):
        axes.plot(frame[name], np.arange(len(frame)), marker, color=colour, label=name, alpha=0.8)
    _name_rows(axes, frame)
    axes.grid(axis="y")


def legend(axes: Axes) -> None:
    axes.legend(frameon=False, fontsize=9, ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.1))


def _name_rows(axes: Axes, frame: pd.DataFrame) -> None:
    axes.set_yticks(range(len(frame)), [LABELS.get(name, name) for name in frame.index], parse_math=False)
    axes.set_ylim(max(len(frame), 1) - 0.4, -0.6)
    axes.grid(axis="x")
    if frame.shape[1] > 1:
        legend(axes)
