"""Figures 6 and 8 to 10, and accuracy by day."""

import pandas as pd
from matplotlib.axes import Axes

from nesydrop.reports.charts import COLOURS
from nesydrop.study.comparison import at
from nesydrop.study.figures.marks import GREY, bars, by_row, dots, legend, panels
from nesydrop.study.pieces import Result
from nesydrop.study.printed import PRINTED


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
