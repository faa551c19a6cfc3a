"""The export's own mechanism, against a warehouse in SQLite."""

import os
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.pipeline.arrival import check_arrival
from nesydrop.pipeline.data import ingests
from nesydrop.pipeline.extraction import export
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.services.local_stack import airflow_environment
from nesydrop.services.outage import ServiceDown
from tests.cli.conftest import nesydrop  # noqa: F401
from tests.pipeline.workspaces import with_settings
from tests.services.s3_server import bucket, s3_endpoint  # noqa: F401
from tests.stack.processes import free_ports

COHORT = "'AAA' AS code_module, 'autumn' AS code_presentation"
QUERIES = {
    "courses": f"SELECT {COHORT}, '2024-10-01' AS start_date, '2025-01-31' AS end_date",
    "assessments": f"SELECT {COHORT}, 1 AS id_assessment, 'TMA' AS assessment_type, 20 AS date, 9 AS weight",
    "vle": f"SELECT {COHORT}, 1 AS id_site, 'page' AS activity_type",
    "studentInfo": f"SELECT DISTINCT {COHORT}, id AS id_student, NULL AS final_result FROM spells",
    "studentRegistration": f"SELECT {COHORT}, id AS id_student, joined AS date_registration, "
    "ended AS date_unregistration FROM spells",
    "studentAssessment": "SELECT 1 AS id_assessment, id AS id_student, joined AS date_submitted, "
    "70 AS score FROM spells",
    "studentVle": f"SELECT {COHORT}, id AS id_student, 1 AS id_site, day AS date, 1 AS sum_click FROM log "
    "WHERE day >= date(:since)",
}


class Warehouse:
    def __init__(self, folder):
        self.workspace, self.drop = init_workspace(folder / "workspace"), folder / "drop"
        self.source, self.file = self.workspace.root / "sources/ours", folder / "warehouse.db"
        self.source.mkdir()
        for name, query in QUERIES.items():
            (self.source / f"{name}.sql").write_text(query)
        self.run("""
            CREATE TABLE spells (id, joined, ended); CREATE TABLE log (id, day);
            INSERT INTO spells VALUES (1, '2024-09-20', NULL), (2, '2024-09-21', NULL);
            INSERT INTO log VALUES (1, '2024-10-02'), (1, '2024-10-09'), (1, '2024-10-09'), (2, '2024-10-10'),
                (99, '2024-10-10'), (1, '2024-10-11');
        """)

    def run(self, script):
        with closing(sqlite3.connect(self.file)) as database:
            database.executescript(script)

    def export(self, day, **options):
        return export(self.workspace, "ours", str(self.drop), date(2024, 10, day), **options)

    def rows(self, table, *columns):
        rows = pd.read_parquet(self.drop / (table if table == "studentVle" else f"{table}.parquet"))
        return rows[list(columns)].fillna("").values.tolist()

    def files(self):
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in self.drop.rglob("*")
            if path.is_file()
        }


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    warehouse = Warehouse(tmp_path)
    monkeypatch.setenv("NESYDROP_SOURCE_URL", f"sqlite:///{warehouse.file}")
    warehouse.export(10)
    return warehouse


def test_a_further_day_takes_late_rows_keeps_purged_ones_and_leaves_other_files_alone(warehouse):
    before = warehouse.files()
    warehouse.run(
        "DELETE FROM log WHERE rowid <= 2; INSERT INTO log VALUES (2, '2024-10-08'), (2, '2024-10-03')"
    )
    assert warehouse.export(11)["since"] == "2024-10-07"
    assert warehouse.rows("studentVle", "date", "id_student", "sum_click") == [
        ["2024-10-02", "1", 1],
        ["2024-10-08", "2", 1],
        ["2024-10-09", "1", 2],
        ["2024-10-10", "2", 1],
        ["2024-10-11", "1", 1],
    ]
    days = {path: content for path, content in before.items() if path.parent.name == "studentVle"}
    assert len(days) == 3
    assert days.items() <= warehouse.files().items()
    assert check_arrival(warehouse.workspace, "2024-10-11", str(warehouse.drop))["ready"]
    assert warehouse.drop.stat().st_mode & 0o077 == 0


def test_a_roster_whose_query_is_deleted_leaves_the_drop_and_a_file_put_there_by_hand_stays(warehouse):
    (query := warehouse.source / "roster.sql").write_text(f"SELECT {COHORT}, 1 AS id_student, 'T1' AS tutor")
    warehouse.export(11)
    assert warehouse.rows("roster", "tutor") == [["T1"]]
    query.unlink()
    (warehouse.drop / "closures.csv").write_text("start_date,end_date")
    warehouse.export(12)
    assert not (warehouse.drop / "roster.parquet").exists()
    assert (warehouse.drop / "closures.csv").exists()


def test_a_student_whom_the_source_deletes_has_withdrawn_and_may_return(warehouse):
    warehouse.run("DELETE FROM spells WHERE id = 2")
    for day in (11, 12):
        warehouse.export(day)
        assert warehouse.rows("studentInfo", "id_student", "final_result") == [["1", ""], ["2", "Withdrawn"]]
        assert warehouse.rows("studentAssessment", "id_student", "score") == [["1", "70"], ["2", "70"]]
    warehouse.run("INSERT INTO spells VALUES (2, '2024-10-15', NULL), (1, '2024-09-01', '2024-09-20')")
    warehouse.export(15)
    assert warehouse.rows("studentInfo", "final_result") == [[""], [""]]
    assert warehouse.rows(
        "studentRegistration", "id_student", "date_registration", "date_unregistration"
    ) == [
        ["1", "2024-09-01", ""],
        ["2", "2024-09-21", "2024-10-11"],
        ["2", "2024-10-15", ""],
    ]


def test_a_leaver_whom_the_source_still_lists_keeps_the_work_that_it_has_deleted(warehouse):
    warehouse.run("UPDATE spells SET ended = '2024-10-11' WHERE id = 2")
    (warehouse.source / "studentAssessment.sql").write_text(
        QUERIES["studentAssessment"] + " WHERE ended IS NULL"
    )
    warehouse.export(11)
    assert warehouse.rows("studentAssessment", "id_student", "score") == [["1", "70"], ["2", "70"]]


def test_nobody_has_withdrawn_from_a_course_that_is_hidden(warehouse):
    for name, query in QUERIES.items():
        (warehouse.source / f"{name}.sql").write_text(
            query.replace("AAA", "BBB") if name == "courses" else f"SELECT * FROM ({query}) WHERE 0"
        )
    warehouse.export(11)
    assert warehouse.rows("studentInfo", "id_student", "final_result") == [["1", ""], ["2", ""]]
    assert warehouse.rows("studentRegistration", "date_unregistration") == [[""], [""]]
    assert len(warehouse.rows("studentAssessment", "score")) == 2


def test_a_records_systems_file_gives_the_outcomes(warehouse, tmp_path):
    path = tmp_path / "results.csv"
    path.write_text(
        "code_module;code_presentation;id_student;final_result;date_unregistration\nAAA;autumn;2;W;2024-10-05\n"
    )
    warehouse.export(11, outcomes=path)
    assert warehouse.rows("studentInfo", "final_result") == [[""], ["W"]]
    assert warehouse.rows("studentRegistration", "date_unregistration") == [[""], ["2024-10-05"]]
    path.write_text(path.read_text().replace(";2;", ";S2;"))
    with pytest.raises(NesyDropError, match="No row of"):
        warehouse.export(11, outcomes=path)


@pytest.mark.parametrize(
    ("table", "query", "cause"),
    [
        ("studentVle", "SELECT absent FROM log", "studentVle.sql failed: no such column"),
        ("vle", "SELECT 1 AS id_site", "must give code_module, code_presentation"),
        ("vle", "{{ mistyped }}", "'mistyped' is undefined"),
        ("courses", QUERIES["courses"] + " WHERE 0", "gives no course"),
        ("courses", QUERIES["courses"].replace("'2024-10-01'", "1727740800"), "start_date as a date"),
    ],
)
def test_a_failed_export_says_why_and_leaves_the_last_drop_whole(warehouse, table, query, cause):
    before = warehouse.files()
    (warehouse.source / f"{table}.sql").write_text(query)
    with pytest.raises(NesyDropError, match=cause):
        warehouse.export(11)
    assert warehouse.files() == before


def test_an_export_killed_while_it_copies_is_not_ingested_and_the_next_mends_it(warehouse, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr("nesydrop.services.store.folder.FolderStore.upload", lambda *_: 1 / 0)
        warehouse.export(11)
    assert "being uploaded" in check_arrival(warehouse.workspace, "2024-10-10", str(warehouse.drop))["reason"]
    warehouse.export(11)
    assert check_arrival(warehouse.workspace, "2024-10-11", str(warehouse.drop))["ready"]


@pytest.mark.parametrize(
    "address", ["postgresql+psycopg://me:{}@127.0.0.1:{}/x", "no address {} {}", "nosuch://me:{}@h:{}"]
)
def test_no_error_quotes_the_address(warehouse, monkeypatch, address):
    secret = "hunter" + "2"
    monkeypatch.setenv("NESYDROP_SOURCE_URL", address.format(secret, *free_ports(1)))
    with pytest.raises(NesyDropError, match="NESYDROP_SOURCE_URL") as failure:
        warehouse.export(11)
    assert isinstance(failure.value, ServiceDown) == address.startswith("postgresql")
    assert not {secret, "127.0.0.1"} & {
        *"".join(traceback.format_exception(failure.value)).replace('"', " ").split()
    }
    assert secret not in "".join(traceback.format_exception(failure.value))


def test_the_command_writes_to_s3_and_never_over_other_files(warehouse, nesydrop, bucket):  # noqa: F811
    root = warehouse.workspace.root
    for day in ("2024-10-10", "2024-10-11"):
        assert nesydrop(root, "export", "ours", f"{bucket}/drop", "--as-of", day)[0] == 0
    assert check_arrival(warehouse.workspace, "2024-10-11", f"{bucket}/drop")["ready"]
    status, printed = nesydrop(root, "export", "ours", "expectations")
    assert (status, "no export wrote" in printed) == (1, True)


def test_the_ingest_dag_exports_first_and_no_log_holds_the_address(warehouse):
    workspace = with_settings(warehouse.workspace, operations={"source": "ours", "drop": str(warehouse.drop)})
    log, script = workspace.root / "airflow.log", Path(__file__).parents[2] / "scripts/run_dags.py"
    environment = os.environ | airflow_environment(workspace.root, workspace.root / "airflow")
    done = subprocess.run([sys.executable, script, log, '{"as_of": "2024-10-11"}', "ingest"], env=environment)
    assert done.returncode == 0, log.read_text()[-3000:]
    (ingest,) = ingests(workspace.store)
    assert workspace.versions.open(ingest["data_version"]).entry("AAA_autumn").clicks == 5
    written = (path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())
    assert not any(warehouse.file.name.encode() in content for content in written)
