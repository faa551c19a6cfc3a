"""Where a table's columns are in a file."""

from collections.abc import Sequence

from nesydrop.tables.finding import DropError
from nesydrop.tables.schema import Table, fold


class NotThisTableError(DropError):
    """The file has little or nothing of the table's header."""


def column_positions(header: Sequence[str], table: Table, file: str) -> dict[str, int]:
    """By column name. Case, punctuation, order, extra columns and a `table.` prefix do not matter."""
    names = [fold(name).removeprefix(fold(table.name)) or fold(name) for name in header]
    positions = {c.name: names.index(fold(c.name)) for c in table.columns if fold(c.name) in names}
    absent = [column.name for column in table.columns if not column.optional and column.name not in positions]
    if absent:
        raise (NotThisTableError if len(absent) > 1 else DropError)(
            f"the {'columns are' if len(absent) > 1 else 'column is'} missing",
            f"Add {', '.join(absent)} to the export. The header has: {', '.join(header)[:300]}.",
            table.name,
            file,
            ", ".join(absent),
        )
    for name in positions:
        if names.count(fold(name)) > 1:
            raise DropError("the header has it twice", "Keep the right one only.", table.name, file, name)
    return positions
