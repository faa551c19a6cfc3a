"""Parameters that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
Cohort = Annotated[str, typer.Argument(metavar="COHORT", help="A module and presentation, as CCC_2014J.")]
Student = Annotated[str, typer.Argument(metavar="STUDENT", help="The student's id_student.")]
