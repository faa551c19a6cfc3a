"""The backtest's page."""

from pathlib import Path

from markupsafe import Markup

from nesydrop.evaluation.backtest import monotonicity
from nesydrop.evaluation.backtest.monotonicity import NOTICEABLE
from nesydrop.evaluation.backtest.run import MODELS, Findings
from nesydrop.reports.charts import COLOURS, figure, inline_svg
from nesydrop.reports.models import write_page_and_figures

FEWEST_IN_BIN = 30


def write_backtest_report(page: Path, findings: Findings) -> Path:
    """Also writes the same figures beside it, as JSON."""
    return write_page_and_figures(
        page,
        "backtest.html",
        findings,
        findings=findings,
        model_labels=MODELS,
        chart=_chart(findings),
        rise=NOTICEABLE,
        deed_limit=monotonicity.SHARE_LIMIT,
    )


def _chart(findings: Findings) -> Markup:
    chart = figure(11.5, 3.9)
    by_day, calibration = chart.subplots(1, 2)
    calibration.plot([0, 1], [0, 1], color=COLOURS[-1], linestyle=":", linewidth=1)
    for colour, (name, performance) in zip(COLOURS, findings.models.items(), strict=False):
        style = {"color": colour, "marker": "o", "markersize": 3.5, "zorder": 3 if name == "model" else 2}
        days = [int(day) for day in performance.accuracy if day != "mean"]
        aucs = [performance.accuracy[str(day)]["auc"] for day in days]
        by_day.plot(days, [auc.value for auc in aucs], label=MODELS[name], **style)
        by_day.fill_between(
            days, [a.low for a in aucs], [a.high for a in aucs], color=colour, alpha=0.12, lw=0
        )
        bins = performance.reliability
        shown = [number for number, rows in enumerate(bins["rows"]) if rows >= FEWEST_IN_BIN]
        calibration.plot([bins["risk"][n] for n in shown], [bins["rate"][n] for n in shown], **style)
    by_day.set(xlabel="Day of the course", ylabel="AUC")
    calibration.set(xlabel="Risk given", ylabel="Share who failed or withdrew")
    for axes in (by_day, calibration):
        axes.grid(axis="y")
    chart.legend(loc="outside upper center", ncols=len(findings.models), frameon=False)
    return inline_svg(chart, "Each model's AUC by day, and its risks against the outcome rate")
