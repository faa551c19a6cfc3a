"""The report's figures. Each is drawn from one experiment's result, and nothing else."""

import io
import re
from collections.abc import Sequence
from typing import Any, cast

import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nesydrop.cohorts.graph import TARGETS
from nesydrop.interventions.terms import Intervention
from nesydrop.reports.backtest import COLOURS
from nesydrop.study.cache import Result
from nesydrop.study.claims import PRINTED
from nesydrop.study.results import at

BLUE, ORANGE, GREEN, PINK, GREY = COLOURS[:5]
MUTED, GRID = "#5a6575", "#dde2e9"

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


def inline_svg(panel: Axes, description: str) -> Markup:
    """The figure that holds `panel`. Text stays text, and the same figure always gives the same markup."""
    chart = cast(Figure, panel.figure)
    for axes in chart.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(MUTED)
        axes.tick_params(color=MUTED, labelsize=9)
        axes.set_axisbelow(True)
        for line in (*axes.get_xgridlines(), *axes.get_ygridlines()):
            line.set_color(GRID)
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": description}):
        chart.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    element = drawn.getvalue().partition("<svg ")[2]
    # Matplotlib's `*` rule would apply to the whole page.
    element = re.sub(r"<style.*?</style>", "", element, count=1, flags=re.DOTALL)
    opening = Markup('<svg role="img" aria-label="{}" style="height: auto" stroke-linejoin="round" ')
    return opening.format(description) + Markup(element)


def panels(*titles: str, height: float = 3.2, **options: Any) -> list[Axes]:
    """Side by side across the page."""
    chart = Figure(figsize=(11, height), layout="constrained")
    row = list(chart.subplots(1, len(titles), squeeze=False, **options)[0])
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


def curves(accuracy: Result) -> Axes:
    row = panels("Training loss, by epoch", "Validation AUC", "Validation macro F1", height=2.8)
    runs = zip(accuracy["curves"], accuracy["epochs_kept"], accuracy["test"]["seeds"], COLOURS, strict=False)
    for curve, kept, run, colour in runs:
        for axes, name in zip(row, ("loss", "validation_auc", "validation_macro_f1"), strict=True):
            axes.plot(curve["step"], curve[name], color=colour, linewidth=1.2, label=f"seed {run['seed']}")
            axes.plot(kept, curve[name][kept - 1], "o", color=colour)
    first = pd.DataFrame(accuracy["curves"][0])
    joint = first.step[first.phase == 2]
    for axes in row:
        axes.axvspan(joint.min() - 0.5, joint.max() + 0.5, color=GREY, alpha=0.12, linewidth=0)
    legend(row[1])
    return row[0]


def cohorts(accuracy: Result, split: dict[str, str]) -> Axes:
    figures, roles = by_row(accuracy["cohorts"]), pd.Series(split)
    row = panels("AUC", "Macro F1", height=1.4 + 0.18 * len(figures))
    for axes, name in zip(row, ("auc", "macro_f1"), strict=True):
        series = {role: figures[name].where(roles == role) for role in ("training", "validation", "test")}
        dots(axes, pd.DataFrame(series))
    return row[0]


def baselines(result: Result) -> Axes:
    row = panels("AUC in setting A, with the atoms as inputs", "AUC in setting B, without them", sharex=True)
    for axes, setting in zip(row, "ab", strict=True):
        sources = {"ours": result, "printed": PRINTED["baselines"]}
        aucs = {
            name: {label: at(source, f"models.{name}.{setting}.auc") for label, source in sources.items()}
            for name in result["models"]
        }
        dots(axes, by_row(aucs))
    return row[0]


def ablations(result: Result) -> Axes:
    ablated = by_row(result["ablated"])
    row = panels("Change in test AUC", "Change in test macro F1", height=2.4)
    for axes, name in zip(row, ("auc", "macro_f1"), strict=True):
        bars(axes, ablated[name] - result["whole"][name])
        axes.axvline(0, color=GREY, linewidth=1)
        axes.locator_params(axis="x", nbins=5)
    return row[0]


def by_day(result: Result) -> Axes:
    row = panels("AUC, by day of the course", "Calibration error")
    for axes, name in zip(row, ("auc", "calibration_error"), strict=True):
        for (preset, figures), colour in zip(result.items(), COLOURS, strict=False):
            axes.plot(figures["day"], figures[name], "o-", color=colour, label=preset)
        axes.grid(axis="y")
        legend(axes)
    return row[0]


def rules(result: Result) -> Axes:
    atoms, lost = panels("Atom predictors on the test cohorts", "AUC lost without each rule")
    dots(atoms, by_row(result["atoms"])[["accuracy", "auc"]].rename(columns={"auc": "AUC"}))
    faithfulness = by_row(result["rules"]).faithfulness
    bars(lost, faithfulness.set_axis([f"R{number + 1}" for number in range(len(faithfulness))]))
    lost.locator_params(axis="x", nbins=5)
    return lost


def shap_dimensions(shap: Result) -> Axes:
    row = panels(*shap["top"], height=3.4)
    for axes, top in zip(row, shap["top"].values(), strict=True):
        colours = np.where(top["excitatory"], ORANGE, BLUE)
        bars(axes, pd.Series(top["importance"], top["dimensions"]), colours=[colours])
    return row[0]


def shap_sharing(shap: Result) -> Axes:
    (axes,) = panels("Each atom's top dimensions: shared ones first, then those it has alone", height=2.2)
    order = [shared["dimension"] for shared in shap["shared"]]
    order += [number for numbers in shap["unique"].values() for number in numbers]
    for row, top in enumerate(shap["top"].values()):
        columns = [order.index(number) for number in top["dimensions"]]
        axes.scatter(columns, [row] * len(columns), marker="s", c=np.where(top["excitatory"], ORANGE, BLUE))
    axes.set_xticks(range(len(order)), list(map(str, order)), rotation=90)
    axes.set_yticks(range(len(shap["top"])), list(shap["top"]))
    axes.set(xlim=(-1, len(order)), ylim=(len(shap["top"]) - 0.5, -0.5))
    axes.grid(axis="x")
    return axes


def lime(result: Result) -> Axes:
    (axes,) = panels("Mean absolute LIME weight", height=5)
    bars(axes, by_row(result["importance"])[["retained", "dropouts"]])
    return axes


def counterfactuals(result: Result) -> Axes:
    (axes,) = panels("Share of at-risk students whose counterfactual changes each input", height=3.8)
    bars(axes, by_row(result["changes"]), stacked=True, percent=True)
    return axes


def interventions(result: Result) -> Axes:
    (axes,) = panels("At-risk students, by intervention and severity", height=2.8)
    bars(axes, by_row(result["counts"]), stacked=True, colours=(GREY, BLUE, ORANGE))
    return axes
