"""Reading a drop without judging its feeds, and without Great Expectations."""

import logging
from pathlib import Path

from nesydrop.errors import NesyDropError
from nesydrop.settings.tables import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables import plausibility
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.dataset_writer import move_into_place, scratch_beside, write_dataset
from nesydrop.tables.drop_reader import DropReader
from nesydrop.tables.finding import Level
from nesydrop.tables.suites import read_suites

log = logging.getLogger(__name__)


def read_drop(
    drop: Path, out: Path, settings: TableSettings | None = None, suites: Path | None = None
) -> Dataset:
    """Write to `out` the data version that validation would give.

    Faulty rows are set aside up to the suites' tolerances, and are an error beyond them.
    """
    reader = DropReader(settings or TableSettings(), read_suites(suites or shipped_suites()))
    with scratch_beside(out) as scratch:
        clicks = reader.read(drop, scratch)
        dataset = write_dataset(scratch / "dataset", reader.courses, reader.rows, clicks)
        findings = [
            *reader.findings,
            *plausibility.mark_scale(reader.courses, reader.rows["studentAssessment"]),
            *plausibility.doubled_clicks(reader.courses, clicks),
        ]
        for ledger in reader.ledgers.values():
            for number in range(len(ledger.suite.checks)):
                findings += ledger.findings(number, ledger.tolerates(number))
        if blocks := [str(finding) for finding in findings if finding.level is Level.BLOCK]:
            raise NesyDropError("\n".join([f"The drop {drop} cannot be read.", *blocks]))
        for finding in findings:
            log.log(logging.WARNING if finding.level is Level.WARN else logging.DEBUG, "%s", finding)
        return move_into_place(dataset, out)
