from datetime import date, timedelta

from nesydrop.pipeline.cases import stored_ledger
from nesydrop.pipeline.contacts import opted_out_now, record_contacts
from nesydrop.pipeline.data import ingests
from nesydrop.pipeline.exports import published_dates
from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.retention import expire
from nesydrop.pipeline.whole_night import score_night
from nesydrop.tables.simulation import simulate
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, latest_exports, with_settings


def test_old_exports_and_versions_expire_but_not_what_a_model_or_a_kept_export_needs(
    served, dataset, tmp_path
):
    days = [FIRST_NIGHT + timedelta(later) for later in (2, 23)]
    versions = [served.registry.champion().data_version]
    for day in days:
        simulate(tmp_path / "drop", as_of=day, latest_start=date(2024, 10, 1))
        versions.append(ingest(served, tmp_path / "drop", day)["data_version"])
    score_night(served, days[-1])
    student = dataset.students(COHORTS[0]).id_student[0]
    (tmp_path / "contacts.csv").write_text(
        f"code_module,code_presentation,id_student,date,outcome\nAAA,2024J,{student},{FIRST_NIGHT},opted_out\n"
    )
    record_contacts(served, tmp_path / "contacts.csv")

    assert (stored_ledger(served.store).cases().outcome != "").any()
    everything = served.store.list()
    assert expire(served, "2026-01-01") == {"exports": 0, "data_versions": 0}
    assert served.store.list() == everything

    served = with_settings(served, operations={"keep_days": 10})
    assert expire(served, days[-1]) == {"exports": 2, "data_versions": 1}
    assert set(served.versions.stored()) == {versions[0], versions[2]}
    assert published_dates(served.store, dataset.course(COHORTS[0])) == [days[-1]]
    assert list(latest_exports(served.store, tmp_path)) == COHORTS
    assert served.store.folders("validation") == served.store.folders("nights") == [str(days[-1])]

    expire(served, "2026-01-01")
    assert (
        served.store.list("exports")
        == served.store.list("scores")
        == served.store.list("nights")
        == served.store.list("caseload/plans")
        == []
    )
    assert [entry["data_version"] for entry in ingests(served.store)] == [versions[2]]
    assert opted_out_now(served.store) == {student}
    assert set(stored_ledger(served.store).cases().outcome) == {""}
