"""Limits on a drop, and how its feeds are judged."""

import codecs

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from nesydrop.settings.section import Section


class TableSettings(Section):
    """Limits on a drop, and how its feeds are judged."""

    encoding: str | None = None
    """Encoding of text files, such as cp1252. Unset, they are Unicode (UTF-8 or UTF-16)."""
    max_gigabytes: PositiveFloat = 20
    """Largest drop, as delivered."""
    max_unpacked_gigabytes: PositiveFloat = 30
    """Most that a drop's compressed files may unpack to."""
    max_click_rows: PositiveInt = 400_000_000
    """Most rows of studentVle."""
    max_table_rows: PositiveInt = 10_000_000
    """Most rows of any other table."""
    max_cohorts: PositiveInt = 5_000
    """Most rows of courses."""
    max_cohort_students: PositiveInt = 200_000
    """Most students in one cohort."""
    max_cohort_resources: PositiveInt = 20_000
    """Most resources in one cohort."""
    max_cohort_click_rows: PositiveInt = 50_000_000
    """Most rows of studentVle in one cohort."""
    max_history_change: float = Field(default=0.1, gt=0)
    """Share by which a cohort's past clicks, submissions or students may fall between drops."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(str(error)) from error
