import json

import pytest
import yaml

from nesydrop import shipped
from nesydrop.settings import Settings
from nesydrop.shipped import FIRST_RECORD, RECORD, shipped_files


@pytest.fixture
def older(nesydrop, tmp_path, monkeypatch):
    """A workspace of a release whose files and defaults differed from today's."""
    defaults = Settings().changed("operations", retries=9, look_seconds=9)
    files = {name: f"# As it was\n{text}" for name, text in shipped_files().items()}
    files |= {"dags/gone.py": "# No longer shipped\n", "params.yaml": shipped.params_text(defaults)}
    with monkeypatch.context() as then:
        then.setattr(shipped, "shipped_files", lambda: files)
        then.setattr(shipped, "Settings", lambda: defaults)
        assert nesydrop(tmp_path, "init", ".")[0] == 0
    return tmp_path


def test_unedited_files_are_replaced_and_an_edited_one_is_kept_with_its_difference(nesydrop, older):
    (edited := older / "dags/score.py").write_text(mine := edited.read_text() + "# Mine\n")
    nesydrop(older, "init", ".")
    assert (older / "dvc.yaml").read_text().startswith("# As it was")

    printed = nesydrop(older, "init", ".", "--upgrade")[1]
    assert "Kept dags/score.py" in printed
    assert "-# Mine" in printed
    expected = shipped_files() | {"dags/score.py": mine}
    assert {name: (older / name).read_text() for name in expected} == expected
    assert not (older / "dags/gone.py").exists()
    assert "Replaced" not in nesydrop(older, "init", ".", "--upgrade")[1]


def test_a_chosen_setting_is_kept_and_an_old_default_follows_the_release(nesydrop, older):
    params = older / "params.yaml"
    params.write_text(mine := params.read_text().replace("retries: 9", "retries: 7  # Ours"))
    nesydrop(older, "init", ".", "--upgrade")
    assert Settings.read(params) == Settings().changed("operations", retries=7)
    assert (older / "params.yaml.orig").read_text() == mine

    params.write_text(mine)
    assert "up to date" in nesydrop(older, "init", ".", "--upgrade")[1]
    assert params.read_text() == mine


def test_a_workspace_with_no_record_is_taken_for_the_first_release(nesydrop, tmp_path):
    values = json.loads(FIRST_RECORD.read_bytes())["defaults"]
    values["model"]["seed"] = 1
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(values))
    nesydrop(tmp_path, "init", ".", "--upgrade")
    assert Settings.read(tmp_path / "params.yaml") == Settings().changed("model", seed=1)
    assert (tmp_path / RECORD).exists()
