"""Matplotlib figures as SVG to put inside a page."""

import io
import re

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

COLOURS = ("#1f5fae", "#d55e00", "#009e73", "#cc79a7", "#7a8594", "#e69f00", "#56b4e9", "#1c2430")
"""Told apart with the common kinds of colour blindness."""

_MUTED, _LINE = "#5a6575", "#dde2e9"


def figure(width: float = 7, height: float = 3.2) -> Figure:
    """In inches. It is not pyplot's, so it needs no display and no closing."""
    return Figure(figsize=(width, height), layout="constrained")


def inline_svg(chart: Figure, description: str) -> Markup:
    """Styled like the pages. Text stays text, and the same chart always gives the same markup."""
    for axes in chart.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(_MUTED)
        axes.tick_params(color=_MUTED, labelsize=9)
        axes.set_axisbelow(True)
        for line in (*axes.get_xgridlines(), *axes.get_ygridlines()):
            line.set_color(_LINE)
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": description}):
        chart.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    element = drawn.getvalue().partition("<svg ")[2]
    # Matplotlib's `*` rule would apply to the whole page.
    element = re.sub(r"<style.*?</style>", "", element, count=1, flags=re.DOTALL)
    opening = Markup('<svg role="img" aria-label="{}" style="height: auto" stroke-linejoin="round" ')
    return opening.format(description) + Markup(element)
