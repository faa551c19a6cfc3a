"""Each fault, through the command line, in a workspace that has already published a night."""

import logging
import sys
from datetime import timedelta

import pandas as pd
import pytest
import yaml

from nesydrop.cli.main import main
from nesydrop.pipeline.workspace import init_workspace
from tests.tables.drops import AS_OF, DAY, stall, write
from tests.tables.faults import FAULTS


def nesydrop(workspace, *arguments, as_of=AS_OF):
    """What the command exits with: 0, or its message, which Python prints with exit status 1."""
    log = logging.getLogger("nesydrop")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ending:
        patch.setattr(sys, "argv", ["nesydrop", *map(str, arguments), "--as-of", str(as_of)])
        patch.setenv("NESYDROP_WORKSPACE", str(workspace))
        for name, value in (("handlers", []), ("propagate", log.propagate), ("level", log.level)):
            patch.setattr(log, name, value)
        main()
    return ending.value.code


def stored(workspace):
    """Everything in the store but the reports on drops."""
    store = workspace / ".nesydrop" / "store"
    files = (
        path
        for path in store.rglob("*")
        if path.is_file() and "validation" not in path.relative_to(store).parts
    )
    return {path.relative_to(store).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, clean_drop):
    root = init_workspace(tmp_path_factory.mktemp("workspace")).root
    (root / "params.yaml").write_text(yaml.safe_dump({"model": {"steps": 60}}))
    assert nesydrop(root, "run", clean_drop, as_of=AS_OF - timedelta(days=1)) == 0
    assert any(key.endswith("scores.csv") for key in stored(root))
    return root


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_refused_by_name_and_changes_nothing(name, workspace, tables, tmp_path):
    make, words = FAULTS[name]
    before = stored(workspace)
    message = nesydrop(workspace, "ingest", make(tables, tmp_path / "sent"))
    assert isinstance(message, str)
    assert [word for word in words if word not in message] == [], message
    assert stored(workspace) == before


def test_a_stalled_cohort_is_held_back_the_rest_is_published_and_an_override_is_recorded(
    workspace, tables, tmp_path
):
    stall(tables, "AAA_2024J", DAY - 6)
    tables["studentInfo"] = pd.concat([tables["studentInfo"], tables["studentInfo"].tail(1)])
    drop = write(tables, tmp_path / "sent")
    assert "keys are repeated" in nesydrop(workspace, "validate", drop)
    assert nesydrop(workspace, "ingest", drop, "--override", "Known double entry") == 0
    assert nesydrop(workspace, "score", "--out", tmp_path / "out") == 0

    assert set(pd.read_csv(tmp_path / "out" / "scores.csv").code_module) == {"BBB"}
    tonight = {key: content for key, content in stored(workspace).items() if f"_2024J/{AS_OF}/" in key}
    (manifest,) = (content for key, content in tonight.items() if key.endswith("manifest.json"))
    assert b"Known double entry" in manifest
