"""A drop's files: unpacked under a limit, and matched to their tables."""

import bz2
import csv
import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from nesydrop.settings import TableSettings
from nesydrop.tables.schema import TABLES, fold
from nesydrop.tables.validate.findings import DropError, over_limit

COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
MARKER = "_SUCCESS"
"""The file with which a sender says that the drop is complete."""
_PLAIN = (".csv", ".tsv", ".txt", ".tab", ".psv", ".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
_SINGULAR = {fold(name).removesuffix("s"): name for name in TABLES}
_MAX_RATIO, _RATIO_FROM = 200, 100_000_000
_MAX_WORKBOOK_BYTES = 600_000_000
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Unpacker:
    """Unpacks into numbered files in `scratch`, so no name inside an archive is ever used as a path."""

    def __init__(self, scratch: Path, settings: TableSettings) -> None:
        self._scratch, self._limit = scratch, settings.max_unpacked_gigabytes
        self._files = self._bytes = 0

    def members(self, path: Path, name: str, wanted: Callable[[str], bool]) -> dict[str, Path | None]:
        """A zip's files by name; None for those not wanted."""
        with _intact(name), zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            names = Counter(member.filename for member in members if wanted(member.filename))
            if twice := [member for member, count in names.items() if count > 1]:
                remedy = "Make the zip afresh, with a name of its own for each part."
                raise DropError(f"it holds two files named {twice[0]}", remedy, file=name)
            size = sum(member.file_size for member in members if wanted(member.filename))
            self._check(name, size, path.stat().st_size)
            return {
                member.filename: self._copy(archive.open(member), name, path)
                if wanted(member.filename)
                else None
                for member in members
            }

    def decompressed(self, path: Path, name: str) -> Path:
        with _intact(name):
            return self._copy(COMPRESSIONS[Path(name).suffix.lower()](path), name, path)

    def sheets(self, path: Path, name: str, wanted: Callable[[str], bool]) -> dict[str, Path]:
        """A workbook's sheets by name, as UTF-8 CSV."""
        from python_calamine import CalamineError, CalamineWorkbook

        sheets = {}
        with _intact(name, CalamineError), path.open("rb") as file:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_BYTES:
                    raise DropError("the workbook is too large to read", "Export it as CSV.", file=name)
            file.seek(0)
            workbook = CalamineWorkbook.from_filelike(file)
            for sheet in filter(wanted, workbook.sheet_names):
                if rows := workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                    skip_empty_area=False
                ):
                    sheets[sheet] = self._new_file()
                    with sheets[sheet].open("w", newline="", encoding="utf-8") as out:
                        csv.writer(out).writerows(rows)
        return sheets

    def _copy(self, source: Any, name: str, packed: Path) -> Path:
        target, size, packed_size = self._new_file(), 0, packed.stat().st_size
        with source, target.open("wb") as out:
            while chunk := source.read(1 << 22):
                size += out.write(chunk)
                self._check(name, size, packed_size)
        self._bytes += size
        return target

    def _check(self, name: str, size: int, packed_size: int) -> None:
        if self._bytes + size > self._limit * 1e9:
            raise over_limit(f"With {name}, the unpacked size in GB", self._limit, "max_unpacked_gigabytes")
        if size > max(_RATIO_FROM, _MAX_RATIO * packed_size):
            title = f"its unpacked size is over {_MAX_RATIO} times its own, which no real table's is"
            raise DropError(title, "Export it again, or send it uncompressed.", file=name)

    def _new_file(self) -> Path:
        self._files += 1
        return self._scratch / f"unpacked-{self._files}"


@contextmanager
def _intact(name: str, *errors: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *errors)
    try:
        yield
    except damage as error:
        remedy = "If it is damaged, cut off or has a password, send it again."
        raise DropError(f"it cannot be unpacked ({error})", remedy, file=name) from error


@dataclass(frozen=True)
class Part:
    """A plain CSV or Parquet file with some or all of a table's rows."""

    name: str
    """As the sender knows it: its path in the drop."""
    path: Path
    encoding: str | None = None


def check_size(total_bytes: int, settings: TableSettings) -> None:
    if total_bytes > settings.max_gigabytes * 1e9:
        raise over_limit(
            f"The drop's size, {total_bytes / 1e9:.3g} GB,", settings.max_gigabytes, "max_gigabytes"
        )


def is_table_file(name: str) -> bool:
    """Whether the file at this path within a drop may hold a table. Others need not be fetched."""
    if _is_hidden(name):
        return False
    if _suffix(name) in (".zip", *_WORKBOOKS):
        return True
    return _suffix(name) in (*_PLAIN, *COMPRESSIONS) and table_named(name) is not None


def table_named(name: str) -> str | None:
    """The table that a file's name mentions or, failing that, its nearest folder's."""
    for segment in reversed(PurePosixPath(name).parts):
        for words in (_words(segment), re.findall(r"[a-z]+", segment.lower())):
            runs = ("".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
            if found := [run for run in (run.removesuffix("s") for run in runs) if run in _SINGULAR]:
                return _SINGULAR[max(found, key=lambda run: ("student" in run, run != "course"))]
    return None


def is_plainly_named(name: str, table: str) -> bool:
    """studentVle_2014-10-01.csv must be a part of its table; vle_notes.txt may be something else."""
    stem = PurePosixPath(name).name.split(".")[0]
    return re.sub(r"\d|part", "", fold(stem)).removesuffix("s") in ("", fold(table).removesuffix("s"))


def find_parts(drop: Path, scratch: Path, settings: TableSettings) -> tuple[dict[str, list[Part]], list[str]]:
    """Each table's parts, and the names of the stray files."""
    unpacker = Unpacker(scratch, settings)
    files = _listing(drop)
    loose = [name for name in files if is_table_file(name) and table_named(name)]
    archives = [name for name in files if is_table_file(name) and _suffix(name) == ".zip"]
    # A zip beside the tables is usually the one that they came out of.
    archives = [name for name in archives if name in loose or not loose]
    check_size(sum(files[name].stat().st_size for name in {*loose, *archives}), settings)
    strays = []
    for archive in archives:
        prefix = "" if drop.is_file() else f"{archive}/"
        members = unpacker.members(files.pop(archive), archive, lambda m, p=prefix: is_table_file(p + m))  # type: ignore[misc]
        files |= {prefix + name: path for name, path in members.items() if path}
        strays += [prefix + name for name, path in members.items() if not path]

    parts: dict[str, list[Part]] = {table: [] for table in TABLES}
    for name, path in sorted(files.items()):
        found: list[Part] = []
        if is_table_file(name) and _suffix(name) != ".zip":
            with suppress(*(() if table_named(name) else (DropError,))):
                found = list(plain_parts(name, path, unpacker, settings, only_tables=True))
        for part in found:
            parts[str(table_named(part.name))].append(part)
        if not found:
            strays.append(name)
    absent = [name for name, table in TABLES.items() if not parts[name] and not table.optional]
    if absent and absent != ["assessments", "studentAssessment"]:
        raise DropError(
            f"The drop has no file for {', '.join(absent)}",
            f"It needs all seven tables, each in CSV, Parquet or xlsx files named after it: {absent[0]}.csv.",
            table=absent[0] if len(absent) == 1 else None,
        )
    return parts, sorted(name for name in strays if not _is_hidden(name) and not _is_marker(name))


def plain_parts(
    name: str, path: Path, unpacker: Unpacker, settings: TableSettings, only_tables: bool = False
) -> Iterator[Part]:
    if _suffix(name) in _WORKBOOKS:
        sheets = unpacker.sheets(path, name, lambda s: not only_tables or bool(table_named(f"{name}/{s}")))
        yield from (Part(f"{name}/{sheet}", file, "utf-8") for sheet, file in sheets.items())
    elif _suffix(name) in COMPRESSIONS:
        yield Part(name, unpacker.decompressed(path, name), settings.encoding)
    else:
        yield Part(name, path, settings.encoding)


def _listing(drop: Path) -> dict[str, Path]:
    if drop.is_file() and _suffix(drop.name) in (".zip", *_WORKBOOKS):
        return {drop.name: drop}
    if not drop.is_dir():
        problem = "is not a folder or a zip" if drop.exists() else "does not exist"
        raise DropError(f"The drop {drop} {problem}", "Give the folder or zip that holds the seven tables.")

    def refuse(error: OSError) -> None:
        raise DropError(f"A folder of the drop cannot be read ({error})", "Check its permissions.")

    files: dict[str, Path] = {}
    seen = set()
    for folder, subfolders, names in os.walk(drop, onerror=refuse, followlinks=True):
        seen.add(Path(folder).resolve())
        subfolders[:] = [s for s in subfolders if not _is_hidden(s) and Path(folder, s).resolve() not in seen]
        paths = (Path(folder, name) for name in names)
        files |= {path.relative_to(drop).as_posix(): path for path in paths if path.is_file()}
    return files


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _is_marker(name: str) -> bool:
    return PurePosixPath(name).name == MARKER


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX", "_temporary")) for part in PurePosixPath(name).parts)
