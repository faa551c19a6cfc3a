"""Archives, compressed files and workbooks, unpacked into plain files under a limit."""

import bz2
import csv
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from nesydrop.settings.tables import TableSettings
from nesydrop.tables.finding import DropError, over_limit

COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}
_MAX_RATIO, _RATIO_FROM = 200, 100_000_000
_MAX_WORKBOOK_BYTES = 600_000_000
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Unpacker:
    """Files are numbered in `scratch`, so no name inside an archive is ever used as a path."""

    def __init__(self, scratch: Path, settings: TableSettings) -> None:
        self._scratch, self._limit = scratch, settings.max_unpacked_gigabytes
        self._files = self._bytes = 0

    def members(self, path: Path, name: str, wanted: Callable[[str], bool]) -> dict[str, Path | None]:
        """A zip's files by name; None for those not wanted."""
        with _intact(name), zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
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
