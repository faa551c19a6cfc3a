"""The DAGs, run in one process as `make demo` runs them."""

import json
import runpy
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from nesydrop.pipeline.workspace import init_workspace
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate
from tests.cli.conftest import nesydrop  # noqa: F401

DEMO = Path(__file__).parents[2] / "scripts/demo.py"


def quick_workspace(folder):
    init_workspace(folder)
    (folder / "params.yaml").write_text("model: {steps: 150}")
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory, drop, dataset, as_of):
    folder = tmp_path_factory.mktemp("demo")
    root = quick_workspace(folder / f"{as_of}-{dataset.version[:8]}")
    elsewhere = folder / "a real deployment"

    def run():
        command = [
            "env",
            f"NESYDROP_STORE={elsewhere}",
            sys.executable,
            DEMO,
            "--data",
            drop,
            "--folder",
            folder,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    first = run()
    assert first.returncode == 0, first.stdout + first.stderr
    return SimpleNamespace(root=root, output=first.stdout, run=run, elsewhere=elsewhere)


def test_the_dags_give_the_same_files_as_the_command_line(demo, nesydrop, drop, as_of, tmp_path):  # noqa: F811
    assert nesydrop(quick_workspace(tmp_path), "run", drop, "--as-of", as_of, "--out", "out")[0] == 0
    for name in ("scores.csv", "interventions.csv"):
        from_dags = pd.read_csv(demo.root / "out" / name)
        assert from_dags.code_module.nunique() == 2
        pd.testing.assert_frame_equal(from_dags, pd.read_csv(tmp_path / "out" / name), check_exact=True)


def test_the_demo_ends_with_the_top_of_the_list_and_where_the_files_are(demo):
    first = pd.read_csv(demo.root / "out/interventions.csv").query("priority == 1")
    assert all(f"student {student}:" in demo.output for student in first.id_student)
    assert str(demo.root / "out/index.html") in demo.output
    assert (demo.root / "out/index.html").is_file()


def test_the_demo_leaves_the_store_of_a_real_deployment_alone(demo):
    assert not demo.elsewhere.exists()


def test_a_second_run_skips_training_and_a_broken_cohort_does_not_hold_back_the_other(demo, as_of):
    exports = demo.root / ".nesydrop/store/exports"
    shutil.rmtree(exports / "BBB_2024J")
    shutil.rmtree(exports / f"AAA_2024J/{as_of}")
    (exports / f"AAA_2024J/{as_of}").write_text("A file, where the export's folder should go.")
    second = demo.run()
    assert second.returncode == 1
    assert "retrain.check" in second.stdout
    assert "retrain.train" not in second.stdout
    assert "- AAA_2024J: " in second.stdout
    assert json.loads((exports / "BBB_2024J/latest.json").read_bytes())["as_of"] == str(as_of)


def test_a_drop_whose_last_presentation_is_over_is_replayed_on_day_56(tmp_path):
    simulate(
        tmp_path / "drop", modules=1, students=60, as_of=date(2025, 9, 1), latest_start=date(2024, 10, 1)
    )
    night_worth_showing = runpy.run_path(str(DEMO))["night_worth_showing"]
    assert night_worth_showing(read_drop(tmp_path / "drop", tmp_path / "dataset")) == date(2024, 11, 26)
