"""The command that reproduces the paper."""

from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import open_workspace

app = typer.Typer()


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
    from nesydrop.study.design import Design
    from nesydrop.study.material import Material
    from nesydrop.study.runner import Study

    workspace = open_workspace()
    with workspace.scratch() as scratch:
        dataset = given_or_current(workspace, drop, scratch)
        design = Design.miniature() if miniature else Design()
        results = Study(Material(dataset, workspace.settings), design, out, workspace.tracking).run(
            only or ()
        )
    for preset, test in results["test"].items():
        typer.echo(f"{preset}: test AUC {test['auc']:.3f}, macro F1 {test['macro_f1']:.3f}")
    typer.echo(f"The report is {out / 'report.html'}")
