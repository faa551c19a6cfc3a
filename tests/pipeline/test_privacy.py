"""Disclosure and erasure, on a simulated university with a roster, faulty rows, contacts and two nights."""

import gzip
import re
import shutil
import signal
from datetime import date
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import pandas as pd
import pytest

from nesydrop.cache import checksums
from nesydrop.pipeline.alerts import notify
from nesydrop.pipeline.audit import audit_log
from nesydrop.pipeline.contacts import stored_contacts
from nesydrop.pipeline.data import ingests
from nesydrop.pipeline.erasure import REQUEST, erase
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.whole_night import run_night
from nesydrop.pipeline.workspace import Workspace
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.redaction import Redactor
from nesydrop.tables.read.drop import read_drop
from tests.cli.conftest import nesydrop  # noqa: F401
from tests.pipeline.other_process import exit_code, start
from tests.pipeline.workspaces import FIRST_NIGHT, latest_exports

SECOND_NIGHT = date(2024, 12, 10)
HEADER = "code_module,code_presentation,id_student,date,outcome,note\n"


def opened(name, content):
    """A file's bytes, and those of whatever it packs."""
    yield content
    if content.startswith(b"PAR1"):
        yield pd.read_parquet(BytesIO(content)).select_dtypes(exclude="number").to_csv(index=False).encode()
    elif name.endswith(".gz"):
        yield gzip.decompress(content)
    elif content.startswith(b"PK"):
        for member in (archive := ZipFile(BytesIO(content))).namelist():
            yield from opened(member, archive.read(member))


def holding(folder, *terms):
    mention = re.compile("|".join(rf"(?<![\w.]){re.escape(term)}(?!\w)" for term in terms).encode())
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(
        path.relative_to(folder).as_posix()
        for path in files
        if any(map(mention.search, opened(path.name, path.read_bytes())))
    )


@pytest.fixture
def held(served, drop, tmp_path):
    listed = read_csv(served.root / "first/interventions.csv").query("code_module == 'AAA'")
    student, other = listed.id_student[:2]
    sent = shutil.copytree(drop, tmp_path / "sent")
    roster = pd.read_csv(sent / "studentInfo.csv", dtype=str)[
        ["code_module", "code_presentation", "id_student"]
    ]
    names = "Simulated " + roster.id_student.str.translate(str.maketrans("0123456789", "ABCDEFGHIJ"))
    roster.assign(tutor="simulated-tutor", name=names).to_csv(sent / "roster.csv", index=False)
    name, others_name = (names[roster.id_student == each].iloc[0] for each in (student, other))
    clicks = pd.read_csv(sent / "studentVle.csv", dtype=str)
    faulty = clicks[clicks.id_student == student].head(1).assign(sum_click="many")
    pd.concat([clicks, faulty]).to_csv(sent / "studentVle.csv", index=False)
    rows = (
        f"AAA,2024J,{student},2024-12-09,contacted,Works with {others_name} ({other})\n"
        f"AAA,2024J,{other},2024-12-09,no_reply,Ask {name}\n"
        f"ZZZ,2024J,{student},2024-12-09,contacted,\n"
    )
    served.store.write("inbox/done.csv", (HEADER + rows).encode())
    run_night(served, sent, SECOND_NIGHT)
    notify(served, "A test", f"Row 3 has '{student}'")
    return SimpleNamespace(
        workspace=served, sent=sent, student=student, name=name, other=other, others_name=others_name
    )


def test_a_person_is_disclosed_alone_and_then_erased_for_good(held, nesydrop, tmp_path):  # noqa: F811
    workspace, student, out = held.workspace, held.student, tmp_path / "disclosed"
    store = workspace.state / "store"
    assert nesydrop(workspace.root, "disclose", student, "--out", out)[0] == 0
    everyone = set(pd.read_csv(held.sent / "studentInfo.csv", dtype=str).id_student)
    assert holding(out, held.others_name, *(everyone - {student})) == []
    sent = pd.read_csv(held.sent / "studentVle.csv", dtype=str).query("id_student == @student")[:-1]
    assert read_csv(out / "studentVle.csv").sum_click.sum() == sent.sum_click.astype(int).sum()
    assert set(read_csv(out / "scores.csv").as_of) == {str(FIRST_NIGHT), str(SECOND_NIGHT)}
    assert all(text in (out / "report.html").read_text() for text in (held.name, "Works with [removed]"))
    assert {"cases.csv", "interventions.csv", "set_aside.csv"} <= set(checksums(out))

    elsewhere = shutil.copytree(workspace.state / "cache", tmp_path / "worker/.nesydrop/cache")
    (scores,) = store.glob(f"scores/AAA_2024J/{SECOND_NIGHT}/*/scores.csv")
    before, others = checksums(store), read_csv(scores).query("id_student != @student")
    areas = {path.split("/")[0] for path in holding(store, student, held.name)}
    assert " ".join(sorted(areas)) == (
        "alerts audit caseload data dvc exports inbox latest scores tutors validation"
    )
    assert "would erase 1 person" in nesydrop(workspace.root, "erase", student)[1]
    assert checksums(store) == before

    receipt = nesydrop(workspace.root, "erase", student, "--yes")[1]
    assert "Backups" in receipt
    assert ".keep" not in receipt
    assert holding(workspace.state, student, held.name) == []
    assert read_csv(scores).equals(others.reset_index(drop=True))
    assert latest_exports(workspace.store, tmp_path)["AAA_2024J"]["rows"]["scores.csv"] == len(others)
    assert stored_contacts(workspace.store).note.tolist() == ["Ask [removed]"]
    assert [entry["action"] for entry in audit_log(workspace)[-2:]] == ["disclosure", "erasure"]
    printed = nesydrop(workspace.root, "reproduce", "AAA_2024J", held.other, "--as-of", SECOND_NIGHT)[1]
    assert "erased" in printed

    workspace = Workspace.open(workspace.root)
    rewritten = workspace.versions.open(ingests(workspace.store)[-1]["data_version"])
    rewritten.write_drop(tmp_path / "rewritten")
    workspace.store.write("inbox/late.csv", f"{HEADER}AAA,2024J,{student},2024-12-10,opted_out,\n".encode())
    assert not run_night(workspace, held.sent, SECOND_NIGHT)["failed"]
    assert holding(workspace.state, student, held.name) == []
    assert (
        read_drop(tmp_path / "rewritten", tmp_path / "read").version
        == ingests(workspace.store)[-1]["data_version"]
    )

    worker = Workspace(tmp_path / "worker", workspace.settings)
    vars(worker)["store"] = workspace.store
    assert holding(elsewhere, student)
    worker.cache("data")
    assert holding(elsewhere, student) == []


def test_an_erasure_of_many_on_s3_that_is_killed_is_finished_by_the_next_ingest(
    served_from_s3, drop, tmp_path
):
    workspace = served_from_s3
    people = read_csv(workspace.root / "first/scores.csv").id_student[::3].tolist()
    workspace.store.write_json(REQUEST, {"people": people, "names": []})
    killed = start("erasure:finish_erasure", workspace, killed_at="nesydrop.services.dvc:_Project.remove")
    assert exit_code(killed) == -signal.SIGKILL
    assert ingest(workspace, drop, SECOND_NIGHT)["verdict"].startswith("accepted")
    workspace.store.download("", tmp_path / "bucket")
    assert holding(tmp_path / "bucket", *people) == []
    assert erase(workspace, people[:1]).unknown == people[:1]
    latest_exports(workspace.store, tmp_path)


def test_a_short_identifier_is_masked_only_where_it_is_one():
    text = "12 rows on 2024-12-10: row 3 has '12', and student 12 left. Student 120 and '123456' stay."
    masked = text.replace("'12'", "'[removed]'").replace("student 12 ", "student [removed] ")
    assert Redactor(frozenset(["12", "23456"])).prose(text) == masked
