"""Figures 2 to 5: the data, the atoms and the graphs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from nesydrop.cohorts.graph import TARGETS
from nesydrop.study.figures.marks import BLUE, GREEN, GREY, ORANGE, PINK, bars, by_row, legend, panels
from nesydrop.study.pieces import Result

EDGE_STYLES = {
    "accessed": (GREY, "solid"),
    "submitted": (GREEN, "solid"),
    "missed": (ORANGE, "dotted"),
    "co_accessed": (PINK, "solid"),
}


def overview(data: Result) -> Axes:
    results, sizes, rates = panels(
        "Final results", "Enrolments by module", "Dropout rate by module", height=2.4
    )
    modules = by_row(data["modules"])
    bars(results, pd.Series(data["results"]))
    bars(sizes, modules.students)
    bars(rates, modules.dropout_rate, percent=True)
    return rates


def atoms(data: Result) -> Axes:
    rates, grid = panels("Share for whom each atom fires", "Correlation between atoms", height=3.6)
    bars(rates, by_row(data["atoms"])[["retained", "dropouts"]], percent=True)
    matrix = by_row(data["correlations"])
    grid.pcolormesh(matrix.to_numpy(), cmap="RdBu", vmin=-1.6, vmax=1.6)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        grid.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", fontsize=9)
    grid.set_xticks(np.arange(len(matrix)) + 0.5, matrix.columns.str.replace("_", "_\n"))
    grid.set_yticks(np.arange(len(matrix)) + 0.5, matrix.index)
    grid.invert_yaxis()
    return grid


def graph_sizes(graphs: Result) -> Axes:
    cohorts = by_row(graphs["cohorts"])
    nodes, edges = panels("Nodes", "Edges", height=1.4 + 0.18 * len(cohorts))
    bars(nodes, cohorts[["student", "resource", "assessment"]], stacked=True)
    bars(edges, cohorts[list(TARGETS)], stacked=True)
    return edges


def subgraph(graphs: Result) -> Axes:
    drawn = graphs["subgraph"]
    (axes,) = panels(f"Resources, students and assessments of {drawn['cohort']}", height=4.4)
    kinds = {"resource": drawn["resources"], "student": drawn["dropout"], "assessment": drawn["assessments"]}
    places = {
        kind: np.column_stack([np.full(len(nodes), column), np.linspace(1, 0, len(nodes))])
        for column, (kind, nodes) in enumerate(kinds.items())
    }
    for name, (colour, style) in EDGE_STYLES.items():
        lines = [
            (places["student"][start], places[TARGETS[name]][end]) for start, end in drawn["edges"][name]
        ]
        width = 4 if name == "co_accessed" else 0.8
        axes.add_collection(
            LineCollection(lines, colors=colour, linestyles=style, linewidths=width, label=name)
        )
    for kind, side, offset in (("resource", "right", -0.03), ("assessment", "left", 0.03)):
        axes.plot(*places[kind].T, "s", markersize=8, color=GREY)
        for (x, y), label in zip(places[kind], kinds[kind], strict=True):
            axes.text(x + offset, y, label, ha=side, va="center", fontsize=9, parse_math=False)
    for (x, y), dropout, fired in zip(places["student"], drawn["dropout"], drawn["atoms"], strict=True):
        box = {"boxstyle": "round,pad=0.35", "facecolor": ORANGE if dropout == 1 else BLUE, "linewidth": 0}
        lights = "".join("●" if holds else "○" for holds in fired)
        axes.text(x, y, lights, ha="center", va="center", color="white", fontsize=9, bbox=box)
    axes.set(xlim=(-0.25, 2.2), ylim=(-0.06, 1.06))
    axes.axis("off")
    legend(axes)
    return axes
