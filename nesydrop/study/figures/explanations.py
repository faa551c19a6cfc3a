"""Figures 11 to 17: rules, attributions, counterfactuals and interventions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nesydrop.study.figures.marks import BLUE, GREY, ORANGE, bars, by_row, dots, panels
from nesydrop.study.pieces import Result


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
