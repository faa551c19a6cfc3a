"""After each of these, readers still see the last complete export, and the next run recovers by itself."""

import shutil
import signal
from datetime import date

import pytest

from nesydrop.pipeline import ingestion
from nesydrop.pipeline.cases import stored_ledger
from nesydrop.pipeline.data import ingests
from nesydrop.pipeline.exports import NIGHTS, current_edition
from nesydrop.pipeline.ingestion import DropRefused, ingest
from nesydrop.pipeline.whole_night import learn_if_due, run_night, score_night
from nesydrop.pipeline.workspace import Workspace
from nesydrop.services.drops import DropIncomplete
from nesydrop.services.outage import ServiceDown
from nesydrop.tables.simulation import simulate
from tests.pipeline.other_process import exit_code, start
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports, with_settings

NEXT_NIGHT = date(2024, 12, 11)


@pytest.fixture(scope="module")
def next_drop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("next")
    simulate(folder, as_of=NEXT_NIGHT, latest_start=date(2024, 10, 1))
    return folder


def dates_seen(workspace, tmp_path):
    """The as-of date of the latest index, and of each cohort's latest export, which must be complete."""
    index = current_edition(workspace.store, NIGHTS)[1]
    manifests = [index, *latest_exports(workspace.store, tmp_path).values()]
    return [date.fromisoformat(manifest["as_of"]) for manifest in manifests]


def assert_next_run_recovers(workspace, next_drop, tmp_path):
    assert dates_seen(workspace, tmp_path) == [FIRST_NIGHT] * 3
    assert [entry["as_of"] for entry in ingests(workspace.store)] == [str(FIRST_NIGHT)]
    assert run_night(Workspace.open(workspace.root), next_drop, NEXT_NIGHT)["published"] == COHORTS
    assert dates_seen(workspace, tmp_path) == [NEXT_NIGHT] * 3


def test_kill_during_ingest(served, next_drop, tmp_path):
    for point, call in [
        ("nesydrop.tables.read.drop.write_dataset", 1),
        ("dvc_objects.db:ObjectDB.add", 3),
        ("nesydrop.pipeline.ingestion.record_ingest", 1),
    ]:
        killed = start("ingestion:ingest", served, next_drop, NEXT_NIGHT, killed_at=point, call=call)
        assert exit_code(killed) == -signal.SIGKILL, point
    assert_next_run_recovers(served, next_drop, tmp_path)
    shutil.rmtree(served.cache("data"))
    assert Workspace.open(served.root).versions.open(ingests(served.store)[-1]["data_version"]).courses


def test_kill_during_training(served, as_of, tmp_path):
    served = with_settings(served, model={"seed": 7}, promotion={"auc_tolerance": 0.1})
    for point, versions in [
        ("torch.optim:AdamW.step", 1),
        ("nesydrop.pipeline.challenger.write_model_card", 2),
        ("nesydrop.services.mlflow.registry:Registry.set_champion", 2),
    ]:
        assert exit_code(start("whole_night:learn_if_due", served, as_of, killed_at=point)) == -signal.SIGKILL
        assert (len(served.registry.versions()), served.registry.champion().number) == (versions, 1)
    assert dates_seen(served, tmp_path) == [FIRST_NIGHT] * 3
    learn_if_due(served, as_of)
    assert (len(served.registry.versions()), served.registry.champion().number) == (2, 2)
    assert served.store.read("models/2/model_card.html")


@pytest.mark.parametrize(
    ("fixture", "point", "file"),
    [
        ("served", "nesydrop.services.store.folder._write_durably", "report.html"),
        ("served_from_s3", "nesydrop.services.store.s3:S3Store._put", "exports/.*/manifest.json"),
    ],
)
def test_kill_during_publishing(request, as_of, tmp_path, fixture, point, file):
    served = request.getfixturevalue(fixture)
    assert (
        exit_code(start("whole_night:score_night", served, as_of, killed_at=point, given=file))
        == -signal.SIGKILL
    )
    assert dates_seen(served, tmp_path) == [FIRST_NIGHT] * 3
    left = [entry.key.rpartition("/")[2] for entry in served.store.list(f"exports/{COHORTS[0]}/{as_of}")]
    assert len(left) == (3 if "s3" in fixture else 0)
    assert "manifest.json" not in left
    score_night(served, as_of)
    assert dates_seen(served, tmp_path) == [as_of] * 3


def test_s3_down(served_from_s3, next_drop, dead_address, monkeypatch, tmp_path):
    with monkeypatch.context() as outage, pytest.raises(ServiceDown, match="S3 did not answer"):
        outage.setenv("AWS_ENDPOINT_URL", dead_address)
        run_night(Workspace.open(served_from_s3.root), next_drop, NEXT_NIGHT)
    assert_next_run_recovers(served_from_s3, next_drop, tmp_path)


def test_mlflow_down(served, as_of, dead_address, monkeypatch, tmp_path):
    with monkeypatch.context() as outage, pytest.raises(ServiceDown, match="did not answer") as down:
        outage.setenv("MLFLOW_TRACKING_URI", dead_address.replace("//", "//team:secret@"))
        score_night(Workspace.open(served.root), as_of)
    assert "secret" not in str(down.value)
    assert dates_seen(served, tmp_path) == [FIRST_NIGHT] * 3
    score_night(served, as_of)
    assert dates_seen(served, tmp_path) == [as_of] * 3


def test_two_runs_of_one_night_at_once(served, next_drop, tmp_path):
    served = with_settings(served, model={"seed": 7}, promotion={"auc_tolerance": 0.1})
    runs = [start("whole_night:run_night", served, next_drop, NEXT_NIGHT) for _ in range(2)]
    assert [exit_code(run) for run in runs] == [0, 0]
    assert dates_seen(served, tmp_path) == [NEXT_NIGHT] * 3
    assert [version.number for version in served.registry.versions()] == [1, 2]
    assert served.registry.champion().replaced == 1
    for cohort in COHORTS:
        assert len(served.store.folders(f"exports/{cohort}/{NEXT_NIGHT}")) == 1
    cases = stored_ledger(served.store).cases()
    assert (cases.opened_on == str(NEXT_NIGHT)).any()
    assert cases.id_student[cases.outcome == ""].is_unique


def test_a_refused_drop_and_one_still_being_uploaded(served, next_drop, monkeypatch, tmp_path):
    drop = shutil.copytree(next_drop, tmp_path / "drop")
    (drop / "vle.csv").rename(tmp_path / "vle.csv")
    with pytest.raises(DropRefused, match="no file for vle") as refused:
        run_night(served, drop, NEXT_NIGHT)
    assert "refused" in (served.root / refused.value.report_url).read_text().lower()

    (tmp_path / "vle.csv").rename(drop / "vle.csv")
    validate_drop = ingestion.validate_drop

    def while_the_sender_writes(*args, **kwargs):
        validation = validate_drop(*args, **kwargs)
        with (drop / "studentVle.csv").open("a") as clicks:
            clicks.write("more")
        return validation

    with monkeypatch.context() as sender, pytest.raises(DropIncomplete, match=r"studentVle\.csv changed"):
        sender.setattr(ingestion, "validate_drop", while_the_sender_writes)
        ingest(served, drop, NEXT_NIGHT)
    assert_next_run_recovers(served, next_drop, tmp_path)
