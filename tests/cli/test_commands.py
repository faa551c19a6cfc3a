import errno
import json
import os
import shutil
import subprocess
import sys

from nesydrop.reports.csv_files import read_csv
from nesydrop.settings import Settings
from nesydrop.tables.read.drop import read_drop
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT


def test_the_steps_one_by_one_give_what_run_gives_and_leave_git_clean(nesydrop, workspace, served, drop):
    here, night = workspace.root, ("--as-of", FIRST_NIGHT)

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=here, text=True)

    git("init", "--quiet")
    untracked = git("status", "--porcelain", "--untracked-files=all")
    assert "none yet" in nesydrop(here, "status")[1]
    assert nesydrop(here, "validate", drop, *night)[0] == 0
    assert "No drop has been ingested" in nesydrop(here, "train", *night)[1]
    assert "No model has been trained" in nesydrop(here, "promote")[1]
    assert nesydrop(here, "ingest", drop, *night)[0] == 0
    assert "Registered version 1" in nesydrop(here, "train", *night)[1]
    assert "same data and settings" in nesydrop(here, "train", *night)[1]
    code, printed = nesydrop(here, "score", *night)
    assert code == 1
    assert "no champion yet. Run `nesydrop promote`" in printed
    assert "is now the champion" in nesydrop(here, "promote")[1]
    assert nesydrop(here, "score", *night, "--out", "out")[0] == 0

    assert (here / "out/scores.csv").read_bytes() == (served.root / "first/scores.csv").read_bytes()
    state = json.loads(nesydrop(here, "status", "--json")[1])
    assert (state["champion"], state["night"]["cohorts"]) == (1, COHORTS)
    assert "2 cohorts as of 2024-12-09, by version 1" in nesydrop(here, "status")[1]
    assert "Version 2 is the champion again, in place of version 1" in nesydrop(here, "rollback")[1]
    assert "starter" in nesydrop(here, "status")[1]
    assert nesydrop(here, "rollback")[0] == 1
    assert git("status", "--porcelain", "--untracked-files=all") == untracked


def test_a_refused_drop_exits_1_and_names_the_table_and_column(nesydrop, served, drop, as_of, tmp_path):
    faulty = shutil.copytree(drop, tmp_path / "faulty")
    (faulty / "vle.csv").write_text((faulty / "vle.csv").read_text().replace("id_site", "place"))
    before = nesydrop(served.root, "status", "--json")
    for command in ("validate", "ingest", "run"):
        code, printed = nesydrop(served.root, command, faulty, "--as-of", as_of)
        assert code == 1
        assert all(word in printed for word in ("refused", "vle", "id_site", "report.html"))
    assert nesydrop(served.root, "status", "--json") == before


def test_explain_shows_the_published_reason_and_contacts_are_recorded(nesydrop, served):
    row = read_csv(served.root / "first/interventions.csv").iloc[0]
    code, printed = nesydrop(
        served.root, "explain", COHORTS[0], row.id_student, "--as-of", FIRST_NIGHT, "--html", "card.html"
    )
    assert code == 0
    assert row.reason in " ".join(printed.split())
    assert row.id_student in (served.root / "card.html").read_text()
    assert "has no cohort ZZZ" in nesydrop(served.root, "explain", "ZZZ", "1", "--as-of", FIRST_NIGHT)[1]

    header = "code_module,code_presentation,id_student,date,outcome\n"
    (served.root / "done.csv").write_text(f"{header}AAA,2024J,{row.id_student},2024-12-10,contacted\n")
    assert "Recorded 1 new" in nesydrop(served.root, "contacts", "done.csv")[1]


def test_a_row_is_reproduced_on_an_empty_machine(nesydrop, served, monkeypatch, tmp_path):
    row = read_csv(served.root / "first/scores.csv").iloc[5]
    (empty := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", served.tracking_uri)
    monkeypatch.setenv("NESYDROP_STORE", served.store.url())
    versions = ("--data-version", row.data_version, "--model-version", row.model_version)
    code, printed = nesydrop(
        empty, "reproduce", COHORTS[0], row.id_student, "--as-of", row.as_of, *versions, "--out", "back"
    )
    assert code == 0
    assert f"Exported risk {row.risk:.6f}, reproduced {row.risk:.6f}" in printed
    assert read_drop(empty / "back/drop", tmp_path / "tables").version == row.data_version
    assert Settings.read(empty / "back/params.yaml") == served.settings
    assert (empty / "back/model/weights.safetensors").exists()
    assert [path.name for path in empty.iterdir()] == ["back"]


def test_a_command_outside_a_workspace_says_how_to_make_one(nesydrop, tmp_path):
    assert "nesydrop init DIR" in nesydrop(tmp_path, "score")[1]
    assert nesydrop(tmp_path, "init", "new")[0] == 0
    assert (tmp_path / "new/params.yaml").exists()


def test_a_missing_optional_library_names_its_extra(nesydrop, workspace, drop, as_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "great_expectations", None)
    code, printed = nesydrop(workspace.root, "validate", drop, "--as-of", as_of)
    assert code == 1
    assert "`ingest` extra" in printed


def test_a_full_disk_is_named_without_a_traceback(nesydrop, served, monkeypatch):
    def write_to_a_full_disk(path, content):
        if path.name == "report.html":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        path.write_bytes(content)

    monkeypatch.setattr("nesydrop.services.store.folder._write_durably", write_to_a_full_disk)
    code, printed = nesydrop(served.root, "score", "--as-of", "2024-12-10")
    assert code == 1
    assert "A disk is full" in printed
    assert "Traceback" not in printed
