"""A source: a folder of SQL files, one for each table, and the read-only database that they run against."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError, SQLAlchemyError

from nesydrop.errors import NesyDropError

URL = "NESYDROP_SOURCE_URL"
BATCH_ROWS = 100_000
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"


class SourceDown(NesyDropError):
    """The database did not answer."""


@dataclass(frozen=True)
class Source:
    """Each file is a Jinja template, so that queries can share parts and follow the `dialect`."""

    folder: Path
    connection: sqlalchemy.Connection
    zone: ZoneInfo
    as_of: date

    def has(self, table: str) -> bool:
        return (self.folder / f"{table}.sql").is_file()

    def table(self, table: str, since: date) -> pd.DataFrame:
        return pd.concat(self.batches(table, since), ignore_index=True)

    def batches(self, table: str, since: date) -> Iterator[pd.DataFrame]:
        """At least one, all as text. A timestamp with no zone is UTC, and is written as local time."""
        path = self.folder / f"{table}.sql"
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(self.folder), undefined=jinja2.StrictUndefined
        )
        templates.globals["dialect"] = self.connection.dialect.name
        try:
            query = sqlalchemy.text(templates.get_template(path.name).render())
            result = self.connection.execute(
                query, self._period(since), execution_options={"stream_results": True}
            )
            names = [name.lower() for name in result.keys()]  # noqa: SIM118 (it is no dictionary)
            yield pd.DataFrame(columns=names, dtype="str")
            for rows in result.partitions(BATCH_ROWS):
                columns = map(self._text, zip(*rows, strict=True))
                yield pa.table(list(columns), names).to_pandas()
        except jinja2.TemplateNotFound as error:
            raise NesyDropError(f"{self.folder} has no {error.name}, and an export needs it.") from None
        except (jinja2.TemplateError, SQLAlchemyError, pa.ArrowException) as error:
            raise _plain(error, f"{path} failed", self.connection.engine.url, is_down=_lost(error)) from None

    def _period(self, since: date) -> dict[str, datetime | int]:
        """The start of `since` and the end of the as-of day, in UTC and as Unix seconds."""
        period: dict[str, datetime | int] = {}
        for name, day in (("since", since), ("until", self.as_of + timedelta(days=1))):
            moment = datetime.combine(day, time(), self.zone).astimezone(UTC)
            period |= {name: moment.replace(tzinfo=None), f"{name}_seconds": int(moment.timestamp())}
        return period

    def _text(self, values: tuple) -> pa.Array:
        column = pa.array(values)
        if pa.types.is_timestamp(column.type):
            column = pc.local_timestamp(column.cast(pa.timestamp("s", self.zone.key), safe=False))
        return column.cast(pa.string())


@contextmanager
def open_source(folder: Path, address: str | None, zone: ZoneInfo, as_of: date) -> Iterator[Source]:
    """All queries see the database at one moment, and nothing is committed."""
    try:
        url = sqlalchemy.make_url(address or "")
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (ArgumentError, ValueError):
        raise NesyDropError(
            f"Set {URL} to the database's SQLAlchemy address, as "
            "postgresql+psycopg://USER:PASSWORD@HOST/NAME or mariadb+pymysql://USER:PASSWORD@HOST/NAME."
        ) from None
    try:
        connection = engine.connect()
    except SQLAlchemyError as error:
        failure = f"The database at {URL} could not be opened"
        raise _plain(error, failure, url, is_down=isinstance(error, OperationalError)) from None
    with connection:
        if engine.dialect.name in ("postgresql", "mariadb", "mysql"):
            connection.exec_driver_sql(_SNAPSHOT)
        yield Source(folder, connection, zone, as_of)


def _lost(error: Exception) -> bool:
    return isinstance(error, DBAPIError) and error.connection_invalidated


def _plain(error: Exception, what: str, url: sqlalchemy.URL, is_down: bool) -> NesyDropError:
    """The driver's own words, less any part of the address that they quote."""
    cause = str(getattr(error, "orig", error)).strip()
    for part in filter(None, (url.password, url.host)):
        cause = cause.replace(part, "***")
    return (SourceDown if is_down else NesyDropError)(f"{what}: {cause}")
