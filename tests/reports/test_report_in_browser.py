"""The pages in Chromium, with the network off."""

import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.tutors.cards import write_student_page
from nesydrop.reports.tutors.index import write_night_index

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MODULE = "=</script><i id=injected>\"A'&"
CAPACITY = 4

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def site(tmp_path_factory, night_of, model, dataset):
    """The night's folder. The module's code and the names of the resources and assessments are markup."""
    tables = dataset.cohort("AAA_2024J")
    tables = replace(
        tables,
        course=replace(tables.course, module=MODULE),
        vle=tables.vle.assign(activity_type=tables.vle.activity_type.astype(str).replace("resource", MODULE)),
        assessments=tables.assessments.assign(
            assessment_type=tables.assessments.assessment_type.astype(str).replace("TMA", MODULE)
        ),
    )
    night = night_of(model, tables, 70)
    night = replace(night, settings=night.settings.changed("caseload", capacity=CAPACITY))
    folder, summary, first = tmp_path_factory.mktemp("site"), night.data.summary, night.data.cards[0]
    night.write(folder / "a%20 #b")
    write_night_index(
        folder / "index.html", summary.as_of, [(summary, "a%20 #b/report.html")], {MODULE: "no clicks"}
    )
    for name, card in ("student", first), ("opted_out", first.model_copy(update={"action": None})):
        write_student_page(night.data.model_copy(update={"cards": [card]}), folder / f"{name}.html")
    return folder


@pytest.fixture(scope="module")
def listed(site):
    return read_csv(site / "a%20 #b/interventions.csv")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, site):
    """The cohort's report. No test may end with a script error, a request, or markup from the data."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto((site / "a%20 #b/report.html").as_uri())
        yield page
        assert page.locator("#injected").count() == 0
    assert not faults


def shown(page):
    return page.locator("#rows [data-slot=id]").all_inner_texts()


def test_the_list_opens_on_tonights_students_and_searches_and_sorts_everyone(page, listed):
    expect(page.locator("h1")).to_contain_text(MODULE)
    assert shown(page) == listed.id_student[:CAPACITY].tolist()

    page.fill("#search", listed.id_student.iloc[-1])
    assert shown(page) == [listed.id_student.iloc[-1]]
    page.fill("#search", "NEVER logged")
    assert shown(page) == listed.id_student[listed.reason.str.contains("never logged")].tolist() != []
    page.fill("#search", "")

    by_risk = listed.sort_values("risk").id_student.tolist()
    page.click("th[data-sort=risk]")
    assert shown(page) == by_risk[::-1][:100]
    page.click("th[data-sort=risk]")
    assert shown(page) == by_risk[:100]
    page.select_option("#severity", "urgent")
    assert set(shown(page)) == set(listed.id_student[listed.severity == "urgent"])


def test_a_card_opens_with_the_students_own_figures_and_its_rules_add_up(page, listed):
    student = listed.iloc[-1]
    page.fill("#search", student.id_student)
    page.click("#rows tr")
    card = page.locator("dialog .card")
    expect(card).to_contain_text(student.reason)
    expect(card.locator("[data-slot=outlook]")).to_contain_text("what-if")
    expect(card.locator("[data-slot=work]")).to_contain_text(MODULE)
    expect(card.locator(".lime tr").first).to_be_visible()
    expect(card.locator("[data-slot=shap]")).to_be_hidden()
    card.locator("summary").click()
    expect(card.locator("[data-slot=shap] tr:visible")).to_have_count(6)

    card.locator("[data-slot=unfold]").click()
    cells = card.locator(".rules tr:visible td:last-child").all_inner_texts()
    *terms, total = (float(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells)
    assert len(terms) == 14 + 1
    assert sum(terms) == pytest.approx(total, abs=0.08)
    assert 1 / (1 + 2.71828**-total) == pytest.approx(student.risk, abs=0.002)
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()


def test_every_card_draws_and_belongs_to_its_student(page, listed):
    texts = page.evaluate("students.map((student) => cardOf(student).textContent)")
    for text, student in zip(texts, listed.itertuples(), strict=True):
        assert f"Student {student.id_student}" in text
        assert student.reason in text
        assert not re.search(r"undefined|NaN|null", text)


def test_what_a_tutor_records_comes_back_as_a_contacts_file(page, listed, tmp_path):
    page.click("#rows tr")
    page.select_option("#outcome", "contacted")
    page.click("#next")
    page.select_option("#outcome", "opted_out")
    page.click("#close")
    with page.expect_download() as download:
        page.click("#outcomes button")
    download.value.save_as(tmp_path / "contacts.csv")
    contacts = read_csv(tmp_path / "contacts.csv").set_index("id_student")
    assert contacts.outcome.to_dict() == {
        listed.id_student[0]: "contacted",
        listed.id_student[1]: "opted_out",
    }
    assert set(contacts.code_module) == {MODULE}


def test_it_fits_a_phone_and_prints_a_card_to_a_page(page):
    page.evaluate("window.print = () => {}")
    page.click("#print")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == CAPACITY
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#rows tr")
    assert page.evaluate("viewer.scrollWidth") <= 360


def test_the_index_leads_to_the_report_and_a_students_page_stands_alone(page, site, listed):
    page.goto((site / "student.html").as_uri())
    expect(page.locator(".card")).to_contain_text(listed.reason[0])
    expect(page.get_by_text("A plan for the student")).to_be_visible()
    page.goto((site / "opted_out.html").as_uri())
    expect(page.get_by_text("has opted out")).to_be_visible()
    expect(page.get_by_text("A plan for the student")).to_have_count(0)

    page.goto((site / "index.html").as_uri())
    expect(page.get_by_role("alert")).to_contain_text(f"{MODULE}: no clicks")
    page.get_by_role("link", name=f"{MODULE}_2024J").click()
    expect(page.locator("#rows tr")).to_have_count(CAPACITY)
