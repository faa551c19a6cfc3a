"""Scores of the people whom a model never learned from, which its metrics, card and verdict rest on."""

from pathlib import Path

import pandas as pd

from nesydrop.evaluation.hindsight import score_in_hindsight
from nesydrop.model.saved_form import load_model
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.digests import checksums, name_for
from nesydrop.services.folder_cache import cached_folder
from nesydrop.services.model_version import Origin


def held_out_rows(workspace: Workspace, saved_form: Path, origin: Origin, share: float) -> pd.DataFrame:
    """A model's scores of the held-out `share` of people, in the newest of `origin`'s cohorts."""
    dataset, settings = workspace.versions.open(origin.data_version), workspace.settings.promotion
    courses = sorted(map(dataset.course, origin.cohorts), key=lambda course: course.end)[-settings.cohorts :]

    def score(folder: Path) -> None:
        rows = score_in_hindsight(load_model(saved_form), dataset, courses, settings.days)
        folder.mkdir()
        (rows[(rows.lottery < share) & rows.dropout.notna()] if len(rows) else rows).to_parquet(
            folder / "rows"
        )

    name = name_for(checksums(saved_form), dataset.version, courses, settings.days, share)
    return pd.read_parquet(cached_folder(workspace.cache("held_out"), name, score) / "rows")
