import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from nesydrop.cache import checksums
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

    def git(*arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        subprocess.check_output(["git", *identity, *arguments], cwd=workspace.root)

    shutil.copytree(drop, workspace.root / "data/drop")
    with_settings(workspace, repro={"as_of": str(as_of)})
    git("init")
    dvc("config", "--unset", "core.no_scm")
    assert dvc("repro").count("Running stage") == 2
    assert "Running stage" not in dvc("repro")
    git("add", ".")
    git("commit", "--message", "A first model")
    with_settings(workspace, model={"seed": 1})
    assert dvc("repro").count("Running stage") == 1

    registry = workspace.registry
    change = json.loads(dvc("metrics", "diff", "--json"))["metrics.json"]["held_out_auc"]
    aucs = [registry.metrics(version)["held_out_auc"] for version in registry.versions()]
    assert [change["old"], change["new"]] == aucs
    assert min(aucs) > 0.65
    assert checksums(workspace.root / "data/model/artifacts/network") == checksums(
        registry.folder(registry.version(2))
    )
