"""report.html, drawn from the results alone."""

from pathlib import Path
from types import SimpleNamespace
from typing import cast

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nesydrop.reports.charts import inline_svg
from nesydrop.reports.pages import render
from nesydrop.study.claims import NOTABLE
from nesydrop.study.comparison import at
from nesydrop.study.experiments.catalogue import EXPERIMENTS
from nesydrop.study.experiments.interventions import CARDS
from nesydrop.study.figures import accuracy, data, explanations
from nesydrop.study.figures.marks import LABELS
from nesydrop.study.pieces import Piece, Result


def write_report(results: Result, experiments: dict[str, Piece], path: Path) -> None:
    """A section for each experiment that has run, from the template of its name."""
    routed = experiments.get("interventions")
    page = render(
        "study/report.html",
        results=results,
        done=[experiment for experiment in EXPERIMENTS if experiment.name in experiments],
        missing=[experiment.name for experiment in EXPERIMENTS if experiment.name not in experiments],
        draw=SimpleNamespace(data=data, accuracy=accuracy, explanations=explanations),
        svg=_svg,
        at=at,
        notable=NOTABLE,
        labels=LABELS,
        cards=Markup((routed.folder / CARDS).read_text("utf-8") if routed else ""),
    )
    path.write_text(page, "utf-8")


def _svg(axes: Axes, description: str) -> Markup:
    return inline_svg(cast(Figure, axes.figure), description)
