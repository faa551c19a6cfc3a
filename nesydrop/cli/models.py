"""Commands that train, measure and choose models."""

from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import AsOf, open_workspace, write_json
from nesydrop.errors import NesyDropError

app = typer.Typer()


@app.command()
def train(
    as_of: AsOf = None,
    force: Annotated[bool, typer.Option("--force", help="Train even if nothing has changed.")] = False,
    metrics: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the held-out metrics as JSON.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the MLflow model here too.")
    ] = None,
) -> None:
    """Train, evaluate and register a challenger.

    It learns from the presentations that had finished by the as-of date. It serves only once promoted.
    """
    from nesydrop.pipeline.retraining import train

    result = train(workspace := open_workspace(), as_of, force=force)
    number, figures = result["model_version"], result["metrics"]
    write_json(metrics, figures)
    if model:
        workspace.registry.export(workspace.registry.version(number), model)
    if result["trained"]:
        typer.echo(f"Registered version {number}. `nesydrop promote` puts it through the gate.")
    else:
        typer.echo(f"Version {number} was trained on the same data and settings. --force trains again.")
    if "held_out_auc" in figures:
        typer.echo(
            f"On held-out students: mean AUC {figures['held_out_auc']:.3f}, "
            f"calibration error {figures['held_out_calibration_error']:.3f}."
        )
    typer.echo(f"MLflow run: {result['run_url']}")


@app.command()
def promote(
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the newest.")] = None,
) -> None:
    """Make a challenger the champion, if it passes the gate.

    Exits 1, with the reasons, if it is refused.
    """
    from nesydrop.pipeline.promotion import promote

    typer.echo(promote(open_workspace(), version)["message"])


@app.command()
def rollback(
    to: Annotated[
        int | None, typer.Option(metavar="VERSION", min=1, help="An earlier champion. By default, the last.")
    ] = None,
) -> None:
    """Make the previous champion serve again."""
    from nesydrop.pipeline.promotion import rollback

    typer.echo(rollback(open_workspace(), to)["message"])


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
        str, typer.Option(metavar="N,N", help="Days of the course to score. By default, promotion.days.")
    ] = "",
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

    from nesydrop.evaluation.backtest.run import MODELS
    from nesydrop.pipeline import backtest as step

    request = step.Request(
        test=_listed(test),
        days=[int(day) for day in _listed(days)] or workspace.settings.promotion.days,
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
    typer.echo("\n".join([found.verdict, *(lines or ["No alert."]), found.advice, f"Report: {found.report}"]))
    raise typer.Exit(1 if found.alerts else 0)


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


@app.command()
def study(
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", file_okay=False, help="Gets report.html, results.json and the finished work."
        ),
    ],
    drop: Annotated[
        str | None,
        typer.Option(
            "--drop",
            metavar="DROP",
            help="A folder, zip or s3:// prefix. [default: the current data version]",
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run this experiment alone, such as baselines. May be repeated."),
    ] = None,
    miniature: Annotated[
        bool, typer.Option("--miniature", help="Use tiny models, to check that everything runs.")
    ] = False,
) -> None:
    """Run the paper's experiments. Run it again to resume."""
    from nesydrop.pipeline.data import given_or_current
    from nesydrop.study.data import StudyData
    from nesydrop.study.design import Design
    from nesydrop.study.runner import Study

    workspace = open_workspace()
    with workspace.scratch() as scratch:
        dataset = given_or_current(workspace, drop, scratch)
        design = Design.miniature() if miniature else Design()
        results = Study(StudyData(dataset, workspace.settings), design, out, workspace.tracking).run(
            only or ()
        )
    for preset, test in results["test"].items():
        typer.echo(f"{preset}: test AUC {test['auc']:.3f}, macro F1 {test['macro_f1']:.3f}")
    typer.echo(f"The report is {out / 'report.html'}")
