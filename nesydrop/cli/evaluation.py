"""Commands that measure a model."""

from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import AsOf, open_workspace
from nesydrop.errors import NesyDropError

app = typer.Typer()


@app.command()
def backtest(
    test: Annotated[str, typer.Option(metavar="PRESENTATIONS", help="What to test on, as 2014B,2014J.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="For the predictions. NAME-report.html and .json go beside it.",
        ),
    ],
    days: Annotated[
        str, typer.Option(metavar="N,N", help="Days of the course to score.")
    ] = "14,28,56,84,112,168",
    marking_days: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Days until a tutor's mark is known, in place of the setting."),
    ] = None,
    drop: Annotated[
        str | None,
        typer.Option("--drop", metavar="DROP", help="Read this drop, not the current data version."),
    ] = None,
    capacity: Annotated[
        float,
        typer.Option(metavar="SHARE", min=0.001, max=1, help="The share of a cohort that staff can contact."),
    ] = 0.1,
    report: Annotated[
        bool, typer.Option(help="Compare with the baselines once the predictions are written.")
    ] = True,
    leave_modules_out: Annotated[
        bool, typer.Option("--leave-modules-out", help="Also train once without each module, and test on it.")
    ] = False,
) -> None:
    """Train on earlier presentations and test on later ones.

    Training is afresh, on the presentations that started before all the test ones. The champion is not
    touched. The report sets the model beside boosted trees, logistic regression, the paper preset and an
    inactivity rule, and audits its atoms and its fairness.
    """
    if not all(day.isdecimal() for day in _listed(days)):
        raise NesyDropError(f"Expected --days to be whole numbers from 0, as 14,28,56, got {days!r}.")
    if leave_modules_out and not report:
        raise NesyDropError("--leave-modules-out adds to the report, so it cannot go with --no-report.")
    workspace = open_workspace()

    from nesydrop.evaluation.comparison import MODELS
    from nesydrop.pipeline import backtest as step

    request = step.Request(
        test=_listed(test),
        days=[int(day) for day in _listed(days)],
        out=out,
        drop=drop,
        marking_days=marking_days,
        capacity=capacity,
        report=report,
        leave_modules_out=leave_modules_out,
    )
    if findings := step.backtest(workspace, request):
        typer.echo(f"{'':22}{'Mean AUC (95% interval)':26}Calibration error")
        for name, performance in findings.models.items():
            means = performance.accuracy["mean"]
            typer.echo(
                f"{MODELS[name]:22}{format(means['auc'], '.3f'):26}{means['calibration_error'].value:.3f}"
            )
        typer.echo(f"Report: {request.page}")


@app.command()
def monitor(as_of: AsOf = None) -> None:
    """Look for drift, and check published scores against outcomes.

    Running cohorts are compared with the same day of past presentations. Exits 1 if there is an alert.
    """
    workspace = open_workspace()

    from nesydrop.pipeline import monitor as step

    found = step.monitor(workspace, as_of)
    lines = [*(f"Alert: {text}" for text in found.alerts), *(f"Still: {text}" for text in found.continuing)]
    typer.echo("\n".join([*(lines or ["No alert."]), found.advice, f"Report: {found.report}"]))
    raise typer.Exit(1 if found.alerts else 0)


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
