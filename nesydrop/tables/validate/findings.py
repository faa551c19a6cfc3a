"""Findings: what a check found in a drop, and how grave it is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from nesydrop.errors import NesyDropError
from nesydrop.tables.course import Course

RARE_SHARE = 0.05


class Level(StrEnum):
    """In order of gravity."""

    BLOCK = "block"
    HOLD = "hold"
    WARN = "warn"
    NOTE = "note"


@dataclass(frozen=True)
class FaultyRow:
    file: str
    row: int
    """As a spreadsheet numbers it, so the header is usually row 1."""
    values: dict[str, str]


@dataclass(frozen=True)
class Finding:
    level: Level
    title: str
    remedy: str
    table: str | None = None
    file: str | None = None
    column: str | None = None
    count: int | None = None
    """Rows affected."""
    examples: tuple[FaultyRow, ...] = ()
    items: tuple[str, ...] = ()
    """All of a list that the title may cut short."""

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.file or self.table, self.column and f"column {self.column}")))
        text = f"{place}: {self.title}" if place else self.title
        if self.count:
            text += f" ({self.count:,} {'row' if self.count == 1 else 'rows'}{self._rows()})"
        return f"{text}. {self.remedy}"

    def _rows(self) -> str:
        rows = [
            f"row {example.row}"
            + (f" of {example.file}" if example.file != self.file else "")
            + (f" has {example.values[self.column][:40]!r}" if self.column in example.values else "")
            for example in self.examples[:3]
        ]
        return ": " + ", ".join(rows) if rows else ""


class DropError(NesyDropError):
    """The drop cannot be read at all, so no override can accept it."""

    def __init__(
        self,
        title: str,
        remedy: str = "",
        table: str | None = None,
        file: str | None = None,
        column: str | None = None,
    ) -> None:
        self.finding = Finding(Level.BLOCK, title, remedy, table, file, column)
        super().__init__(str(self.finding) if remedy else title)


class LimitError(DropError):
    """The drop is too large to go on reading."""


def over_limit(what: str, limit: float, setting: str) -> LimitError:
    return LimitError(
        f"{what} is past the limit of {limit:,}",
        f"If that is intended and the machine has room, raise tables.{setting} in params.yaml.",
    )


def block_unless_rare(affected: Collection[Course], courses: Sequence[Course]) -> Level:
    """For what does befall a module or two, such as being cancelled. In many at once, the export is wrong."""
    first, last = min(course.start for course in affected), max(course.end for course in affected)
    alongside = sum(course.start <= last and first <= course.end for course in courses)
    return Level.WARN if len(affected) <= RARE_SHARE * alongside else Level.BLOCK


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
