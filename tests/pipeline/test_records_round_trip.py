"""Three real nights, and staff who record outcomes in a browser between them."""

from datetime import UTC, date, datetime, time, timedelta
from io import BytesIO

import pandas as pd
from playwright.sync_api import expect

from nesydrop.pipeline.ingestion import ingest
from nesydrop.pipeline.whole_night import score_night
from nesydrop.reports.csv_files import read_csv
from nesydrop.tables.simulation import simulate
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT, naming, with_settings
from tests.reports.browsing import (  # noqa: F401
    browser,
    chips,
    device,
    downloaded,
    kept_in_browser,
    open_card,
    record,
)

NIGHTS = [FIRST_NIGHT + timedelta(days) for days in (1, 2, 3)]
OUTCOMES = ["contacted", "referred", "dismissed", "opted_out", "no_reply"]
STAFF = {"ann": ("tutors/ann/report.html", 1280), "bo": ("tutors/bo/report.html", 390)}
STAFF[""] = (f"exports/{COHORTS[0]}/latest.html", 320)
"""Each one's page and the width of their screen. The module team has the students with no tutor."""


def drop_with_roster(folder):
    simulate(
        folder, modules=2, students=200, presentations=3, as_of=NIGHTS[-1], latest_start=date(2024, 10, 1)
    )
    rows = pd.read_csv(folder / "studentInfo.csv", dtype=str).query("code_presentation == '2024J'")
    tutors = [list(STAFF)[int(student) % len(STAFF)] for student in rows.id_student]
    rows[["code_module", "code_presentation", "id_student"]].assign(tutor=tutors).to_csv(
        folder / "roster.csv", index=False
    )
    return folder


def test_what_staff_record_outlasts_the_next_page_and_the_night_after_honours_it(served, device, tmp_path):  # noqa: F811
    workspace = with_settings(served, caseload={"capacity": 100})
    store, pages = workspace.store, {tutor: device(width) for tutor, (_, width) in STAFF.items()}
    ingest(workspace, drop_with_roster(tmp_path / "drop"), NIGHTS[-1])

    def morning_after(night):
        score_night(workspace, night)
        for tutor, page in pages.items():
            page.clock.set_fixed_time(datetime.combine(night + timedelta(1), time(9), UTC))
            page.goto((workspace.state / "store" / STAFF[tutor][0]).as_uri())
            expect(page.get_by_text(f"Data up to {night:%A} {night.day}").first).to_be_visible()

    def published(name):
        return read_csv(BytesIO(store.read(f"latest/{name}")))

    morning_after(NIGHTS[0])
    cases = published("interventions.csv").query("open and queue == 'tutor' and code_module == 'AAA'")
    spells = pd.read_csv(tmp_path / "drop/studentRegistration.csv", dtype={"id_student": str})
    leavers = spells.query("code_presentation == '2024J' and date_unregistration >= 70")
    cases = cases[~cases.id_student.isin(leavers.id_student)]
    chosen = {tutor: cases[cases.tutor == tutor].nlargest(len(OUTCOMES), "risk") for tutor in STAFF}
    for tutor, page in pages.items():
        for student, outcome in zip(chosen[tutor].id_student, OUTCOMES, strict=True):
            record(page, f"{student} AAA", outcome, "=ok" if outcome == "no_reply" else "")
        page.reload()
        assert sum("✓" in chip for chip in chips(page)) == len(OUTCOMES)

    morning_after(NIGHTS[1])
    for page in pages.values():
        expect(page.locator("#pending")).to_have_text("5 records to save and hand in.")
        file = downloaded(page, "#save", tmp_path)
        store.write(f"inbox/{file.name}", file.read_bytes())

    morning_after(NIGHTS[2])
    endings, contacts = published("cases.csv").set_index("case_id").outcome, published("contacts.csv")
    assert not [entry for entry in store.list("inbox") if entry.key.endswith(".csv")]
    for tutor, page in pages.items():
        *_, opted_out, unanswered = chosen[tutor].id_student
        assert endings[chosen[tutor].case_id].fillna("").tolist() == [*OUTCOMES[:-1], ""]
        assert naming(store, opted_out) == []
        assert contacts[contacts.id_student == unanswered][["staff", "note"]].to_numpy().tolist() == [
            [tutor, "=ok"]
        ]
        expect(page.locator("#received")).to_contain_text("5 records")
        assert kept_in_browser(page) == []

    page, (contacted, _, _, opted_out, _) = pages["ann"], chosen["ann"].id_student
    page.get_by_text("asked to opt back in").click()
    page.get_by_label("Student's identifier").fill(opted_out)
    page.get_by_role("button", name="Record the opt-in").click()
    open_card(page, f"{contacted} AAA")
    expect(page.locator("#history")).to_contain_text("Contacted 11 Dec Received", use_inner_text=True)
    page.locator("#history").get_by_role("button", name="Undo").click()
    store.write("inbox/ann.csv", downloaded(page, "#save-card", tmp_path).read_bytes())
    morning_after(NIGHTS[2])
    assert published("cases.csv").set_index("case_id").outcome[chosen["ann"].case_id.iloc[0]] == ""
    assert STAFF["ann"][0] in naming(store, opted_out)
    assert kept_in_browser(page) == []
