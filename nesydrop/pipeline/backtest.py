"""The backtest step: predictions first, then the slower report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nesydrop.cohorts.labels import results_are_in
from nesydrop.errors import NesyDropError
from nesydrop.evaluation.backtest.run import Backtest, Findings
from nesydrop.evaluation.backtest.split import split_at
from nesydrop.evaluation.metrics import CAPACITY, KEY
from nesydrop.pipeline.data import given_or_current
from nesydrop.pipeline.out_folder import make_private_folder
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.backtest import write_backtest_report
from nesydrop.reports.csv_files import write_csv

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    test: Sequence[str]
    days: Sequence[int]
    out: Path
    drop: str | None = None
    marking_days: int | None = None
    capacity: float = CAPACITY
    report: bool = True
    leave_modules_out: bool = False

    @property
    def page(self) -> Path:
        return self.out.with_name(f"{self.out.stem}-report.html")


def backtest(workspace: Workspace, request: Request) -> Findings | None:
    """Nothing is registered or stored. Gives None if no report was written."""
    settings = workspace.settings
    if request.marking_days is not None:
        settings = settings.changed("cohorts", marking_days=request.marking_days)
    make_private_folder(request.out.parent)
    with workspace.scratch() as scratch:
        dataset = given_or_current(workspace, request.drop, scratch)
        split = split_at(dataset, request.test, request.days)
        for note in split.notes:
            log.warning("Note: %s", note)
        run = Backtest(dataset, split, settings, scratch / "graphs" if request.leave_modules_out else None)
        log.info("Training on %s.", ", ".join(sorted({course.presentation for course in split.training})))
        model, rows = run.predict()
        if rows.empty:
            raise NesyDropError("Nobody was enrolled in the test presentations on those days.")
        for stale in (request.page, request.page.with_suffix(".json")):
            stale.unlink(missing_ok=True)
        write_csv(rows[[*KEY, "risk", "priority_score"]], request.out)
        log.info("Wrote %s predictions to %s.", f"{len(rows):,}", request.out)
        if not request.report:
            return None
        if waiting := [c.name for c in split.test if not results_are_in(dataset.students(c.name))]:
            log.warning("There is no report, because the results of %s are not in.", ", ".join(waiting))
            return None
        findings = run.compare(
            model, rows, capacity=request.capacity, leave_modules_out=request.leave_modules_out
        )
    write_backtest_report(request.page, findings)
    return findings
