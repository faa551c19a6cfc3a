"""The command that reproduces the paper."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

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
    from nesydrop.pipeline.data import dataset_for, read_any_drop
    from nesydrop.pipeline.workspace import Workspace
    from nesydrop.study.design import Design
    from nesydrop.study.material import Material
    from nesydrop.study.runner import Study

    workspace = Workspace.open()
    with workspace.scratch() as scratch:
        if drop:
            dataset = read_any_drop(workspace, drop, scratch / "tables")
        else:
            dataset = dataset_for(workspace, date.max)
        design = Design.miniature() if miniature else Design()
        results = Study(Material(dataset, workspace.settings), design, out, workspace.tracking).run(
            only or ()
        )
    for preset, test in results["test"].items():
        typer.echo(f"{preset}: test AUC {test['auc']:.3f}, macro F1 {test['macro_f1']:.3f}")
    typer.echo(f"The report is {out / 'report.html'}")
