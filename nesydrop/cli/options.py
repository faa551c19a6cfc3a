"""What several commands share: their parameters, and the workspace that they run in."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nesydrop.pipeline.workspace import Workspace

Drop = Annotated[
    str,
    typer.Argument(metavar="DROP", help="An export of the seven tables: a folder, a zip or an s3:// prefix."),
]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="The last day that counts, as 2014-11-26. By default, yesterday."),
]
Override = Annotated[
    str | None,
    typer.Option(metavar="REASON", help="Accept a drop that would be refused. Manifests record the reason."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        file_okay=False,
        help="Also write scores.csv and interventions.csv here, all cohorts together, with the reports.",
    ),
]


def open_workspace() -> "Workspace":
    from nesydrop.pipeline.workspace import Workspace

    return Workspace.open()


def write_json(path: Path | None, record: Mapping[str, object]) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
