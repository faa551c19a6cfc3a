import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.pipeline.workspaces import with_settings


def test_dvc_repro_goes_from_a_drop_to_an_evaluated_model_and_skips_what_has_not_changed(
    workspace, drop, as_of
):
    def dvc(*arguments):
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(workspace.cache("dvc")),
        }
        return subprocess.check_output(["dvc", *arguments], cwd=workspace.root, env=environment, text=True)

    shutil.copytree(drop, workspace.root / "data/drop")
    with_settings(workspace, repro={"as_of": str(as_of)})
    assert dvc("repro").count("Running stage") == 2
    metrics = json.loads((workspace.root / "data/metrics.json").read_text())
    assert (
        metrics["held_out_auc"]
        == workspace.registry.metrics(workspace.registry.version(1))["held_out_auc"]
        > 0.65
    )
    assert "Running stage" not in dvc("repro")
    with_settings(workspace, model={"seed": 1})
    assert list(json.loads(dvc("status", "--json"))) == ["train"]
