"""The service report, and outcomes that allow for the help given."""

import json
import logging
from datetime import date
from pathlib import Path
from typing import TypedDict

from pydantic import TypeAdapter

from nesydrop.evaluation.effect import WithoutHelp, adjust_for_help
from nesydrop.evaluation.impact import Impact, measure_impact
from nesydrop.pipeline.cases import stored_ledger
from nesydrop.pipeline.data import ingest_for
from nesydrop.pipeline.out_folder import write_files
from nesydrop.pipeline.workspace import When, Workspace
from nesydrop.reports.csv_files import csv_bytes
from nesydrop.reports.exports import CASES, REPORT, SHARED_FILES
from nesydrop.reports.impact import impact_page
from nesydrop.services.store import encode_record
from nesydrop.tables.dataset import Dataset

log = logging.getLogger(__name__)

PREFIX = "impact"


class ImpactReport(TypedDict):
    cases: int
    report_url: str


def report_impact(workspace: Workspace, when: When, out: Path | None = None) -> ImpactReport:
    """Publish the report under impact/<as-of date>/. Only `out` gets cases.csv, which names students."""
    as_of, store = workspace.as_of(when), workspace.store
    ingest = ingest_for(store, as_of)
    dataset = workspace.versions.open(ingest["data_version"])
    impact, cases = measure_impact(stored_ledger(store), dataset, as_of, date.fromisoformat(ingest["as_of"]))
    files = {
        "impact.json": encode_record(json.loads(TypeAdapter(Impact).dump_json(impact))),
        REPORT: impact_page(impact).encode(),
    }
    for name, content in files.items():
        store.write(f"{PREFIX}/{as_of}/{name}", content)
    if out:
        files[CASES] = csv_bytes(cases, SHARED_FILES[CASES])
        write_files(
            out, lambda to: [(to / name).write_bytes(files[name]) for name in files], keep_earlier=True
        )
    return {"cases": len(cases), "report_url": workspace.link(f"{PREFIX}/{as_of}/{REPORT}")}


def without_help(workspace: Workspace, dataset: Dataset, as_of: date) -> Dataset:
    """The data with results as they would be had nobody stepped in, which is what the risk is of."""
    if not (adjustment := adjust_for_help(stored_ledger(workspace.store), dataset, as_of)):
        return dataset
    log.info(
        "By the %s, help adds %.1f points to the pass rate, so %s students who passed count as failing.",
        adjustment.basis,
        100 * adjustment.effect.value,
        sum(map(len, adjustment.would_have_failed.values())),
    )
    return WithoutHelp(dataset, adjustment)
