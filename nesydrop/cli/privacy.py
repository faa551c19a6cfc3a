"""Commands that honour a student's rights over their data."""

from pathlib import Path
from typing import Annotated

import typer

from nesydrop.cli.options import open_workspace

app = typer.Typer()

OUT_OF_REACH = """\
Out of this command's reach:
- The drops themselves, including a folder that `nesydrop export` writes, and the systems that they come from.
- Backups, and old versions of objects in a bucket that keeps them.
- Copies taken out: --out folders, disclosures, downloads, printouts and what tutors' browsers hold.
- Airflow's task logs, which can quote a faulty row.
- Other workers' caches, until their next task.
- What models have learned. It leaves the champion at the next training; delete older versions in MLflow."""


@app.command()
def disclose(
    student: Annotated[str, typer.Argument(metavar="STUDENT", help="Their id_student.")],
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="A new folder.")],
) -> None:
    """Gather everything held about one person, as a page and as CSV files."""
    from nesydrop.pipeline.disclosure import disclose

    page = disclose(open_workspace(), student.strip(), out)
    typer.echo(f"Wrote {page}. Read staff's notes before you send it: they may describe other people.")


@app.command()
def erase(
    students: Annotated[list[str], typer.Argument(metavar="STUDENT...", help="Their id_student.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. This cannot be undone.")] = False,
) -> None:
    """Remove people from everything held, and from later drops.

    Without --yes it shows what would go. Run it while no night is running.
    """
    from nesydrop.pipeline.erasure import erase

    receipt = erase(open_workspace(), students, confirmed=yes)
    who = f"{receipt.people:,} {'person' if receipt.people == 1 else 'people'}"
    typer.echo(f"{'Erased' if yes else 'This would erase'} {who}, from later drops and from:")
    for area, count in receipt.counts.items():
        typer.echo(f"{count:8,}  {area}")
    if receipt.unknown:
        typer.echo(f"No data version held {', '.join(receipt.unknown)}. Check the spelling.")
    for address in receipt.unreadable:
        typer.echo(f"This could not be searched, so check it by hand: {address}")
    typer.echo(OUT_OF_REACH if yes else f"{OUT_OF_REACH}\nNothing has changed. To go ahead, add --yes.")
