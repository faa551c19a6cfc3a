"""Fixtures: workspaces with embedded services, and settings under which a night takes seconds."""

import hashlib
import re
import shutil
from datetime import date

import pytest
import yaml

from nesydrop.cache import checksums
from nesydrop.pipeline.exports import EXPORTS, current_edition, scores_file
from nesydrop.pipeline.workspace import Workspace, init_workspace

FIRST_NIGHT = date(2024, 12, 9)
COHORTS = ["AAA_2024J", "BBB_2024J"]
QUICK = {
    "model": {"steps": 60, "holdout_share": 0.3},
    "promotion": {"days": [84, 168], "max_calibration_error": 0.1},
}


def with_settings(workspace, **sections):
    """The workspace as a new process would open it, once these are merged into its params.yaml."""
    path = workspace.root / "params.yaml"
    params = yaml.safe_load(path.read_text())
    path.write_text(yaml.safe_dump(params | {name: params[name] | keys for name, keys in sections.items()}))
    return Workspace.open(workspace.root)


def latest_exports(store, scratch):
    """What a reader who follows each cohort's `latest` finds, checked against its manifest."""
    manifests = {}
    for cohort in store.folders(EXPORTS):
        prefix, manifests[cohort] = current_edition(store, f"{EXPORTS}/{cohort}")
        shutil.rmtree(folder := scratch / "reader", ignore_errors=True)
        store.download(prefix, folder, lambda key: not key.endswith("manifest.json"))
        assert checksums(folder) == manifests[cohort]["checksums"]
        assert set(checksums(folder)) == {"interventions.csv", "report.html", "datapackage.json"}
        assert (
            hashlib.sha256(scores_file(store, prefix)).hexdigest()
            == manifests[cohort]["scores_checksums"]["scores.csv"]
        )
    return manifests


def naming(store, student):
    """The files that tutors are granted, and tonight's list, in which this identifier stands."""
    keys = [entry.key for prefix in ("exports", "tutors") for entry in store.list(prefix)]
    mention = re.compile(rf"(?<![\w.]){student}(?!\w)".encode())
    return [key for key in (*keys, "latest/interventions.csv") if mention.search(store.read(key) or b"")]


def _once(tmp_path_factory, name, build):
    """Made once for all test folders, which each have their own instance of an imported fixture."""
    if not (folder := tmp_path_factory.getbasetemp() / name).exists():
        build(with_settings(init_workspace(folder), **QUICK))
    return folder


@pytest.fixture
def workspace(tmp_path_factory, tmp_path):
    """Nothing has been ingested. MLflow's empty database is copied, because making one takes seconds."""
    template = _once(tmp_path_factory, "empty", lambda empty: empty.registry.versions())
    return Workspace.open(shutil.copytree(template, tmp_path / "empty"))


@pytest.fixture
def served(tmp_path_factory, tmp_path, drop):
    """Version 1 is the champion, and FIRST_NIGHT is published. The data reaches a day further."""
    from nesydrop.pipeline.whole_night import run_night

    template = _once(
        tmp_path_factory, "served", lambda new: run_night(new, drop, FIRST_NIGHT, new.root / "first")
    )
    return Workspace.open(shutil.copytree(template, tmp_path / "served"))
