"""From an exported row back to the tables, settings and model that made it."""

import shutil
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path

from nesydrop.errors import NesyDropError
from nesydrop.model.scoring import score_cohort
from nesydrop.pipeline.exports import cohort_prefix, current_edition, scores_file
from nesydrop.pipeline.out_folder import make_private_folder
from nesydrop.pipeline.workspace import PARAMS, Workspace
from nesydrop.reports.csv_files import read_csv
from nesydrop.services.store import MANIFEST, Record, Store, encode_record
from nesydrop.settings import Settings
from nesydrop.shipped import params_text

TOLERANCE = 1e-5
"""Exports are rounded, and another processor adds in another order."""


@dataclass(frozen=True)
class Reproduction:
    data_version: str
    model_version: int
    release: str
    """Of nesydrop, when the export was made."""
    exported: float
    reproduced: float
    students: int
    largest_difference: float
    """In risk, over the whole cohort."""
    erased: int = 0
    """Classmates who have been erased since. Each student's risk depends a little on the others'."""

    @property
    def agrees(self) -> bool:
        return self.largest_difference <= TOLERANCE


def reproduce(
    workspace: Workspace,
    cohort: str,
    student: str,
    as_of: date,
    *,
    data_version: str | None = None,
    model_version: int | None = None,
    out: Path | None = None,
) -> Reproduction:
    """Score a published row again. The row's two versions pick it out where a night was run twice.

    `out` gets the tables as a drop, the model, the night's params.yaml and the export's manifest.
    """
    if out and out.exists() and any(out.iterdir()):
        raise NesyDropError(f"{out} is not empty. Give a new folder, so that nothing is overwritten.")
    edition, manifest = _find_export(workspace.store, cohort, as_of, data_version, model_version)
    exported = read_csv(BytesIO(scores_file(workspace.store, edition))).set_index("id_student").risk
    if student not in exported.index:
        raise NesyDropError(f"The export of {cohort} as of {as_of} has no student {student}.")
    version = workspace.registry.version(manifest["model_version"])
    if version.checksum != manifest["model_checksum"]:
        raise NesyDropError(
            f"Version {version.number} in this MLflow is not the model that made the export. "
            "Check MLFLOW_TRACKING_URI."
        )
    dataset = workspace.versions.open(manifest["data_version"])
    tables = dataset.cohort(cohort)
    scores = score_cohort(workspace.registry.load(version), tables, tables.course.day_of(as_of))
    again = scores.frame().set_index("id_student").risk
    if out:
        make_private_folder(out)
        out.chmod(0o700)
        dataset.write_drop(out / "drop")
        shutil.copytree(workspace.registry.folder(version), out / "model")
        (out / PARAMS).write_text(params_text(Settings.model_validate(manifest["settings"])), "utf-8")
        (out / MANIFEST).write_bytes(encode_record(manifest))
    difference = float((again - exported).abs().fillna(1).max())
    release, risks = manifest["nesydrop_version"], (exported[student], again.get(student, float("nan")))
    return Reproduction(
        dataset.version, version.number, release, *risks, len(again), difference, manifest.get("erased", 0)
    )


def _find_export(
    store: Store, cohort: str, as_of: date, data_version: str | None, model_version: int | None
) -> tuple[str, Record]:
    exports = cohort_prefix(cohort)
    prefixes = (f"{exports}/{as_of}/{name}" for name in store.folders(f"{exports}/{as_of}"))
    editions = [
        current_edition(store, exports, as_of),
        *((p, store.read_json(f"{p}/{MANIFEST}")) for p in prefixes),
    ]
    for prefix, manifest in filter(None, editions):
        if (
            manifest
            and data_version in (None, manifest["data_version"])
            and model_version in (None, manifest["model_version"])
        ):
            return prefix, manifest
    versions = " with those versions" if data_version or model_version else ""
    raise NesyDropError(
        f"{store.url()} has no export of {cohort} as of {as_of}{versions}. It may have expired, "
        "or NESYDROP_STORE may name another store."
    )
