"""The Great Expectations suites, read as plain JSON so that a drop can be read without that library."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from nesydrop.errors import NesyDropError
from nesydrop.tables.schema import TABLES
from nesydrop.tables.validate.findings import Level

_LEVELS = {"critical": Level.BLOCK, "warning": Level.WARN, "info": Level.NOTE}
_IN_SET, _BETWEEN = "expect_column_values_to_be_in_set", "expect_column_values_to_be_between"
_NULL, _NOT_NULL = "expect_column_values_to_be_null", "expect_column_values_to_not_be_null"


class Meta(BaseModel):
    title: str | None = None
    remedy: str = "Correct the export, or edit this expectation in its suite."
    then: Literal["keep", "blank", "set_aside"] = "keep"
    """What happens to a row that breaks the expectation, if the drop is accepted."""
    forgiven_rows: NonNegativeInt = 0
    """This many faulty rows do not block whatever their share, which is large while a table is young."""


class Check(BaseModel):
    """One expectation of a suite."""

    model_config = ConfigDict(frozen=True)
    type: str
    kwargs: dict[str, Any] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    meta: Meta = Meta()

    @property
    def column(self) -> str | None:
        return self.kwargs.get("column")

    @property
    def is_simple(self) -> bool:
        """Whether `broken_by` can tell which rows break it."""
        return self.type in (_IN_SET, _BETWEEN, _NULL, _NOT_NULL) and not self.kwargs.get("row_condition")

    def level(self, passed: bool, broken: int) -> Level:
        """A critical check that some rows break within its tolerance only warns."""
        is_tolerated = passed or 0 < broken <= self.meta.forgiven_rows
        return Level.WARN if is_tolerated and self.severity == "critical" else _LEVELS[self.severity]

    def tolerates(self, broken: int, judged: int) -> bool:
        return not broken or (judged - broken) / judged >= self.kwargs.get("mostly", 1)

    def broken_by(self, rows: pd.DataFrame) -> np.ndarray:
        values, bounds = rows[self.column], self.kwargs
        if self.type in (_NULL, _NOT_NULL):
            return values.isna().to_numpy() == (self.type == _NOT_NULL)
        if self.type == _IN_SET:
            return (values.notna() & ~values.isin(bounds["value_set"])).to_numpy()
        broken = np.zeros(len(values), bool)
        if (low := bounds.get("min_value")) is not None:
            broken |= (values <= low if bounds.get("strict_min") else values < low).to_numpy()
        if (high := bounds.get("max_value")) is not None:
            broken |= (values >= high if bounds.get("strict_max") else values > high).to_numpy()
        return broken

    def judged_in(self, rows: pd.DataFrame) -> int:
        """The rows of which `mostly` is a share."""
        return len(rows) if self.type in (_NULL, _NOT_NULL) else int(rows[self.column].count())


@dataclass(frozen=True)
class Suite:
    path: Path
    checks: tuple[Check, ...]

    @property
    def spellings(self) -> dict[str, list[str]]:
        """The known categories of each column."""
        sets = (check for check in self.checks if check.type == _IN_SET)
        return {str(check.column): list(map(str, check.kwargs.get("value_set", ()))) for check in sets}


def read_suites(folder: Path) -> dict[str, Suite]:
    return {table: _read_suite(folder / f"{table}.json") for table in TABLES}


def _read_suite(path: Path) -> Suite:
    try:
        checks = tuple(map(Check.model_validate, json.loads(path.read_bytes())["expectations"]))
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise NesyDropError(f"The suite {path} cannot be read: {error}") from error
    for check in checks:
        if check.meta.then != "keep" and not check.is_simple:
            raise NesyDropError(
                f'In {path}, {check.type} cannot have "then": "{check.meta.then}". '
                "Only unconditional null, not-null, between and in-set expectations can."
            )
    return Suite(path, checks)
