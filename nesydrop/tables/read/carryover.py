"""The clicks that a drop can take from the previous data version, because their files have not changed.

Reading a drop leaves a record of the cohorts and days in each file of studentVle. The next reading takes the
files that are new, changed or had a faulty row. The days that those touch are stale in their cohorts, so any
other file with rows of those days is read too. All other days come from the previous version.
"""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from nesydrop.cache import cached_folder, content_hash
from nesydrop.tables.clicks import COLUMNS, ClickSpill, sorted_rows
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.dates import YEAR_LAST
from nesydrop.tables.read.enrolments import Outsiders
from nesydrop.tables.read.files import Part
from nesydrop.tables.read.values import RowBatch

_RECORD = {
    "spans": {"file": "str", "digest": "str", "cohort": int, "first": float, "last": float, "rows": int},
    "outsiders": {"file": "str", "cohort": int, "id_student": "str", "rows": int},
    "cohorts": {"name": "str", "identifiers": "uint64", "digest": "str", "clickers": int},
}
"""`cohort` is a position in `cohorts`. A file that must be read again has no digest."""
_FAR = 2e9
"""Beyond any day that can be read."""


class _Days:
    """Ranges of days in cohorts, laid end to end on one line so that any number are searched at once."""

    def __init__(self, spans: pd.DataFrame) -> None:
        spans = spans.dropna(subset="first").sort_values(["cohort", "first"])
        self.cohorts = set(spans.cohort)
        self._firsts = (3 * _FAR * spans.cohort + spans["first"]).to_numpy()
        self._reached = np.append(np.maximum.accumulate(3 * _FAR * spans.cohort + spans["last"]), -np.inf)

    def overlap(self, cohort: ArrayLike, first: ArrayLike, last: ArrayLike | None = None) -> np.ndarray:
        """For each range from `first` to `last`, or each day, whether it has any of these days."""
        origin = 3 * _FAR * np.asarray(cohort)
        before = self._firsts.searchsorted(origin + (first if last is None else last), "right") - 1
        return self._reached[before] >= origin + first


class Carryover:
    """One reading's share of the previous version, and the record that it leaves in `cache` for the next.

    `context` is whatever else decides how a file is read. Without a record, every file is read.
    """

    def __init__(
        self, cache: Path | None = None, previous: Dataset | None = None, context: object = ()
    ) -> None:
        self._cache, self._previous, self._context = cache, previous, context
        self._old = {name: pd.DataFrame(columns=list(kinds)).astype(kinds) for name, kinds in _RECORD.items()}
        if cache and previous and (cache / (name := content_hash(previous.version, context))).exists():
            folder = cached_folder(cache, name, self._write)
            self._old = {name: pd.read_parquet(folder / name) for name in _RECORD}
        self.carried = self._old["spans"].head(0)
        """The spans of the files that are not read."""
        self.rows = 0
        """Students' rows in those files."""
        self.has_record = not self._old["spans"].empty
        self._spans = [self.carried]
        self._written: dict[int, tuple[str, int]] = {}
        self._moved: dict[int, list[np.ndarray]] = {}
        self._digests: dict[str, str] = {}

    def files_to_read(
        self, parts: list[Part], courses: list[Course], rows: Mapping[str, pd.DataFrame], outsiders: Outsiders
    ) -> Iterator[list[Part]]:
        """At most two lists. The second depends on the batches of the first, which go to `note`."""
        self._courses, self._outsiders = courses, outsiders
        if self._cache and len(parts) > 1:
            self._digests = {part.name: _digest(part.path) for part in parts}
        self._match_cohorts(rows)
        spans, seen = (self._old[name].assign(cohort=self._now) for name in ("spans", "outsiders"))
        is_changed = (spans.digest != spans.file.map(self._digests)) | (spans.cohort < 0)
        known = set(spans.file)
        is_changed |= spans.digest.isin(
            [digest for name, digest in self._digests.items() if name not in known]
        )
        is_changed = spans.file.isin([*spans.file[is_changed], *seen.file[~outsiders.are_outsiders(seen)]])
        same = spans[~is_changed]
        unread = set(same.file)
        yield [part for part in parts if part.name not in unread]

        whole = pd.DataFrame({"cohort": np.flatnonzero(self._before < 0), "first": -_FAR, "last": _FAR})
        self._stale = _Days(pd.concat([spans[is_changed], whole, *self._spans]))
        needed = set(same.file[self._stale.overlap(*same[["cohort", "first", "last"]].to_numpy().T)])
        if needed:
            yield [part for part in parts if part.name in needed]
        self.carried = same[~same.file.isin(needed)]
        outsiders.seen.append(seen := seen[seen.file.isin(self.carried.file)])
        self.rows = int(self.carried.rows.sum() - seen.rows.sum())

    def note(self, batch: RowBatch) -> None:
        """Record the cohorts and days that each file of the batch has rows of."""
        if not self._digests:
            return
        days = batch.rows.date.groupby([batch.files, batch.rows.cohort], observed=True)
        spans = days.agg(first="min", last="max", rows="size").rename_axis(["file", "cohort"]).reset_index()
        spans = spans.astype({"file": "str"})
        # How 01/10/2014 is read depends on the dates that are read with it.
        is_alone = not pc.any(
            pc.match_substring_regex(batch.raw["date"].combine_chunks().dictionary, YEAR_LAST)
        ).as_py()
        self._spans.append(spans.assign(digest=spans.file.map(self._digests) if is_alone else ""))

    def clicks(self, cohort: int, digest: str, spill: ClickSpill) -> pd.DataFrame | None:
        """The cohort's summed clicks, or None if it is all as it was. `digest` is of its other tables."""
        if self.carried.empty or self._before[cohort] < 0:
            columns = spill.summed(cohort)
        elif cohort in self._stale.cohorts or digest != self._old["cohorts"].digest[self._before[cohort]]:
            assert self._previous
            is_stale = partial(self._stale.overlap, cohort)
            old = self._previous.clicks(self._courses[cohort].name)
            is_kept = ~is_stale(old.date.to_numpy())
            columns = [old[name].to_numpy()[is_kept] for name in COLUMNS]
            for at, positions in enumerate(self._moved.get(cohort, ())):
                columns[at] = positions[columns[at]]
            both = zip(columns, spill.summed(cohort, is_stale), strict=True)
            columns = sorted_rows([np.concatenate(pair) for pair in both])
        else:
            self._written[cohort] = digest, int(self._old["cohorts"].clickers[self._before[cohort]])
            return None
        self._written[cohort] = digest, int(np.count_nonzero(np.diff(columns[0], prepend=-1)))
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), copy=False)

    @property
    def clickers(self) -> dict[int, int]:
        """How many students have clicks in each cohort."""
        return {cohort: count for cohort, (_, count) in self._written.items()}

    def save(self, version: str, faulty_files: set[str]) -> None:
        if not (self._cache and self._digests):
            return
        spans = pd.concat([self.carried, *self._spans])
        must_be_read = spans.file.isin(
            [*faulty_files, *spans.file[(spans.digest == "") | (spans.cohort < 0)]]
        )
        written = [self._written[at] for at in range(len(self._courses))]
        self._old = {
            "spans": spans.assign(digest=spans.digest.mask(must_be_read, ""))[spans.cohort >= 0],
            "outsiders": pd.concat(self._outsiders.seen, ignore_index=True),
            "cohorts": pd.DataFrame(written, columns=["digest", "clickers"]).assign(
                name=[course.name for course in self._courses], identifiers=self._identifiers
            ),
        }
        cached_folder(self._cache, content_hash(version, self._context), self._write)

    def _write(self, folder: Path) -> None:
        folder.mkdir()
        for name, frame in self._old.items():
            frame.to_parquet(folder / name, index=False)

    def _now(self, frame: pd.DataFrame) -> np.ndarray:
        """The recorded cohorts as positions among today's, or -1."""
        names = pd.Index([course.name for course in self._courses])
        return names.get_indexer(self._old["cohorts"].name)[frame.cohort]

    def _match_cohorts(self, rows: Mapping[str, pd.DataFrame]) -> None:
        """A cohort that has only gained students and resources keeps its clicks, renumbered."""
        keys = {"studentInfo": "id_student", "vle": "id_site"}
        self._identifiers = pd.util.hash_array(
            np.array([course.start.toordinal() for course in self._courses])
        )
        for table, column in keys.items():
            hashes = pd.util.hash_pandas_object(rows[table][column], index=False, hash_key=table.ljust(16))
            np.add.at(self._identifiers, rows[table].cohort, hashes.to_numpy())
        old = self._old["cohorts"]
        self._before = pd.Index(old.name).get_indexer([course.name for course in self._courses])
        for at in np.flatnonzero(self._before >= 0).tolist():
            if self._identifiers[at] == old.identifiers[self._before[at]]:
                continue
            assert self._previous
            name = self._courses[at].name
            for (table, column), part in zip(keys.items(), ("students", "vle"), strict=True):
                now = rows[table][column].iloc[slice(*rows[table].cohort.searchsorted([at, at + 1]))]
                before = self._previous.stacked([name], part, [column])[column]
                self._moved.setdefault(at, []).append(pd.Index(now.astype("str")).get_indexer(before))
            if self._previous.course(name).start != self._courses[at].start or -1 in np.concatenate(
                self._moved[at]
            ):
                self._before[at] = -1


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
