import os
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.workspace import Workspace, init_workspace
from nesydrop.settings import Settings
from nesydrop.shipped import DVC_CONFIG, params_text
from tests.pipeline.workspaces import with_settings

CHECKOUT = Path(__file__).parents[2]


def test_the_checked_in_params_are_the_defaults():
    assert (CHECKOUT / "params.yaml").read_text() == params_text(Settings()), "run `make params`"
    assert (CHECKOUT / ".dvc/config").read_text() == DVC_CONFIG


def test_settings_survive_being_written_and_read(tmp_path):
    settings = Settings(promotion={"days": [7]}, repro={"as_of": "2014-11-26"}, operations={"drop": "a: #b"})
    (tmp_path / "params.yaml").write_text(params_text(settings))
    assert Settings.read(tmp_path / "params.yaml") == settings


def test_init_lays_out_a_workspace_and_overwrites_nothing(tmp_path):
    with_settings(init_workspace(tmp_path), model={"seed": 1})
    assert init_workspace(tmp_path).settings.model.seed == 1
    for name in ("dvc.yaml", ".dvc/config", "dags/score.py", "expectations/studentVle.json"):
        assert (tmp_path / name).read_bytes() == (CHECKOUT / name).read_bytes()


def test_a_workspace_is_found_from_a_folder_inside_it_and_not_from_outside(tmp_path, monkeypatch):
    monkeypatch.chdir(init_workspace(tmp_path / "inside").root / "dags")
    assert Workspace.open().root == tmp_path / "inside"
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NesyDropError, match="nesydrop init DIR"):
        Workspace.open()


def test_the_last_complete_day_is_in_the_configured_time_zone(tmp_path):
    workspace, moment = init_workspace(tmp_path), datetime(2024, 12, 11, 2, tzinfo=UTC)
    assert workspace.as_of_at(moment) == date(2024, 12, 10)
    assert with_settings(workspace, operations={"time_zone": "America/Chicago"}).as_of_at(moment) == date(
        2024, 12, 9
    )
    with pytest.raises(NesyDropError, match="expected a time zone"):
        with_settings(workspace, operations={"time_zone": "London"})


@pytest.mark.parametrize(
    ("text", "cause"), [("26/11/2014", "such as 2014-11-26"), ("2214-11-26", "in the future")]
)
def test_a_mistyped_date_is_refused(tmp_path, text, cause):
    with pytest.raises(NesyDropError, match=cause):
        init_workspace(tmp_path).as_of(text)


@pytest.mark.parametrize("setting", ["keep_days", "task_timeout_hours", "retry_seconds"])
def test_a_period_beyond_the_calendar_is_refused_by_name(tmp_path, setting):
    with pytest.raises(NesyDropError, match=f"operations.{setting}: Input should be less"):
        with_settings(init_workspace(tmp_path), operations={setting: 999_999})


def test_opening_a_workspace_turns_telemetry_off_and_imports_nothing_slow():
    script = """
import os, sys, nesydrop.pipeline.workspace, nesydrop.cli.main
print(*map(os.environ.get, ("MLFLOW_DISABLE_TELEMETRY", "GX_ANALYTICS_ENABLED", "DVC_NO_ANALYTICS")))
print(*{"boto3", "dvc", "great_expectations", "mlflow", "pandas", "torch"} & set(sys.modules))
"""
    environment = {"PATH": os.environ["PATH"], "GX_ANALYTICS_ENABLED": "true"}
    shown = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert shown.split() == ["true", "false", "1"]
