"""The list, the cards and the index, as a tutor uses them."""

import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from nesydrop.reports.tutors.cards import write_student_page
from nesydrop.reports.tutors.index import write_night_index
from nesydrop.reports.tutors.report import cohort_pages, tutor_folder, tutor_report
from tests.reports.browsing import (  # noqa: F401
    browser,
    chips,
    close_card,
    device,
    downloaded,
    kept_in_browser,
    names,
    open_card,
    record,
    rows_of,
)
from tests.reports.conftest import ANN, BO, MARKUP

# ruff: noqa: F811
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
CASES = [f"Zoë Case{at}x" for at in range(5)]


def publish(data, folder, received=()):
    """The night's pages, laid out as in --out. Returns the addresses of Ann's, the team's and the index."""
    report, sections = cohort_pages(data)
    as_of, team = data.summary.as_of, f"{data.course.slug}/report.html"
    paths = {tutor: f"{tutor_folder(tutor)}/report.html" for tutor in sections}
    pages = {paths[tutor]: tutor_report(tutor, as_of, [sections[tutor]], received) for tutor in sections}
    for path, page in (pages | {team: report}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(page, encoding="utf-8")
    write_night_index(folder / "index.html", as_of, [(data.summary, team)], {MARKUP: "no clicks"}, paths)
    return [(folder / path).as_uri() for path in (paths[ANN], team, "index.html")]


@pytest.fixture(scope="module")
def site(team_data, tmp_path_factory):
    return publish(team_data, tmp_path_factory.mktemp("a%20 #b"))


@pytest.fixture
def page(device, site):
    """Ann's page."""
    page = device()
    page.goto(site[0])
    return page


def printed_pages(page):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    pdf = page.pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return [" ".join(sheet.split()) for sheet in text.decode().split("\f")[:-1]]


def test_it_opens_on_the_open_cases_with_the_new_marked_and_the_age_of_the_others(page):
    assert names(page) == CASES
    assert chips(page) == ["New", "New", "Open 3 days", "Open 3 days", "Overdue, 9 days"]
    assert page.locator("#views span").all_inner_texts() == ["5", "3", "2", "20"]
    page.click("[data-order=age] button")
    assert names(page) == [CASES[at] for at in (4, 2, 3, 0, 1)]


def test_a_search_finds_any_of_their_students_from_any_list_and_clearing_it_goes_back(page, team_data):
    safe = team_data.others[3]
    page.click("#views [value=check_in]")
    check_ins = names(page)
    for text in (f" Student {safe.id_student}", "other3X, safe", f"<{safe.email}>"):
        page.fill("#search", text)
        assert names(page) == [safe.name]
    page.click("#rows tr")
    expect(page.locator("dialog .reason")).to_contain_text("Not at risk")
    close_card(page)
    page.fill("#search", "zoe case4")
    assert names(page) == [CASES[4]]
    page.fill("#search", team_data.others[-1].id_student)
    expect(page.get_by_text("No student of yours matches")).to_be_visible()
    page.fill("#search", "")
    assert names(page) == check_ins


def test_a_card_has_the_mail_link_web_links_thresholds_and_rules_that_add_up(page, team_data):
    student, card = team_data.cards[0], page.locator("dialog .card")
    page.click("#rows tr")
    expect(card).to_contain_text(student.reason)
    mail = urlsplit(card.get_by_role("link", name="Write email").get_attribute("href"))
    assert mail.path == student.email
    assert parse_qs(mail.query) == {"subject": ["A & B?"], "body": [f"Hello,\r\n\r\n{MARKUP}"]}
    addresses = card.locator("a[href]:not([href^=mailto])").evaluate_all("all => all.map(a => a.href)")
    assert addresses == ["https://example.org/essay?a=1&b=2"]
    expect(card.locator("[data-slot=atoms]")).to_contain_text(re.compile("over 30 study days"))
    expect(card.locator("[data-slot=peers]")).to_contain_text(team_data.others[0].name)

    card.locator("summary").click()
    expect(card.locator("[data-slot=shap] tr:visible")).to_have_count(6)
    cells = card.locator(".rules tr:visible td:last-child").all_inner_texts()
    *terms, total = (float(cell.replace("\N{MINUS SIGN}", "-")) for cell in cells)
    assert len(terms) == 14 + 1
    assert sum(terms) == pytest.approx(total, abs=0.08)
    assert 1 / (1 + 2.71828**-total) == pytest.approx(student.risk, abs=0.002)


def test_every_card_draws_and_belongs_to_its_student(page, site, team_data):
    page.goto(site[1])
    texts = page.evaluate("students.map((one) => drawCard(one, JSON.parse(one.card))[0].textContent)")
    for text, student in zip(texts, (*team_data.cards, *team_data.others), strict=True):
        assert student.id_student in text
        assert getattr(student, "reason", "Not at risk") in text
        assert not re.search(r"undefined|NaN|null|false", text)


def test_back_and_escape_close_the_card_and_keep_the_keyboards_place(page, site):
    for leave in (page.go_back, lambda: page.keyboard.press("Escape")):
        page.locator("#rows button").nth(1).press("Enter")
        page.click("#next")
        leave()
        expect(page.locator("#rows button").nth(2)).to_be_focused()
        page.wait_for_function("() => !history.state")
        assert page.url == site[0]


def test_no_key_that_scrolls_changes_an_outcome_and_an_opt_out_can_be_undone(page):
    page.click("#rows tr")
    page.click("#outcomes [value=contacted]")
    for key in ("PageDown", "End", "ArrowDown", "ArrowRight", "Space"):
        page.keyboard.press(key)
    page.locator("#note").press_sequentially("Rang")
    assert [(kept["outcome"], kept["note"]) for kept in kept_in_browser(page)] == [("contacted", "Rang")]
    page.click("#outcomes [value=opted_out]")
    expect(page.get_by_text("Write email")).to_have_count(0)
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_text("Write email")).to_be_visible()
    assert [(kept["outcome"], kept["note"]) for kept in kept_in_browser(page)] == [("contacted", "Rang")]


def test_records_last_until_a_report_shows_them_received_and_each_file_holds_them_all(
    device, team_data, tmp_path
):
    address = publish(team_data, tmp_path)[0]
    page = device()
    page.goto(address)
    other_tab = page.context.new_page()
    other_tab.goto(address)
    record(page, CASES[0], "contacted", '=1+1, "soon"')
    first = rows_of(downloaded(page, "#save", tmp_path))
    assert first[["code_module", "id_student", "staff", "note"]].to_numpy().tolist() == [
        ["'" + MARKUP, team_data.cards[0].id_student, ANN, '\'=1+1, "soon"']
    ]
    record(other_tab, CASES[1], "dismissed")
    page.close()
    other_tab.reload()
    assert chips(other_tab)[:3] == ["✓ Contacted", "✓ Dismissed", "Open 3 days"]
    assert "Zoë" not in str(kept_in_browser(other_tab))

    open_card(other_tab, CASES[0])
    other_tab.get_by_role("button", name="Undo").click()
    second = rows_of(downloaded(other_tab, "#save-card", tmp_path))
    assert second.outcome.tolist() == ["contacted", "dismissed", "undo"]
    assert second.record_id[0] == second.undoes[2] == first.record_id[0]

    publish(team_data, tmp_path, received=second.record_id[[0, 2]])
    other_tab.reload()
    expect(other_tab.locator("#received")).to_contain_text("2 records")
    assert [kept["record_id"] for kept in kept_in_browser(other_tab)] == [second.record_id[1]]


def test_another_tutor_on_the_same_device_neither_sees_nor_saves_those_records(page, site):
    record(page, CASES[0], "contacted")
    page.goto(site[2])
    page.get_by_role("link", name=BO, exact=True).click()
    assert names(page) == ["Zoë Case10x"]
    expect(page.locator("#hand-in")).to_be_hidden()
    assert len(kept_in_browser(page)) == 1


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(device, site, tmp_path):
    page = device()
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('off') }})")
    page.goto(site[0])
    record(page, CASES[0], "contacted")
    expect(page.locator("#hand-in")).to_contain_text("not keeping your records", use_inner_text=True)
    assert rows_of(downloaded(page, "#save", tmp_path)).outcome.tolist() == ["contacted"]


def test_a_record_has_the_universitys_date_in_auckland_too(device, site, team_data):
    today = team_data.summary.as_of + timedelta(1)
    page = device(timezone_id="Pacific/Auckland")
    page.clock.set_fixed_time(datetime(today.year, today.month, today.day, 20, tzinfo=UTC))
    page.goto(site[0])
    record(page, CASES[0], "contacted")
    assert kept_in_browser(page)[0]["date"] == today.isoformat()


def test_the_check_ins_export_for_a_mail_merge_without_someone_who_just_opted_out(page, team_data, tmp_path):
    record(page, "Case7x", "opted_out")
    page.click("#views [value=check_in]")
    merge = rows_of(downloaded(page, "#merge", tmp_path))
    assert merge.name.tolist() == ["'" + MARKUP, "Zoë Case6x"]
    assert merge.email.tolist() == [card.email for card in team_data.cards[5:7]]
    assert merge.message[0].splitlines() == ["Hello,", "", MARKUP]
    page.click("#merged")
    assert chips(page) == ["✓ Contacted", "✓ Contacted", "✓ Opted out"]


def test_printing_leaves_out_an_opt_out_has_no_limit_and_heads_every_page(page, site, team_data):
    record(page, CASES[1], "opted_out")
    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="Print 4 cards").click()
    assert [re.search(r"Zoë Case\dx", sheet)[0] for sheet in printed_pages(page)] == [CASES[0], *CASES[2:]]

    page.goto(site[1])
    page.select_option("#whose", label="All students")
    page.click("#views [value=everyone]")
    everyone = {one.id_student for one in (*team_data.cards, *team_data.others)}
    assert len(everyone) > len(names(page)) == 100
    sheets = printed_pages(page)
    assert everyone - set(re.findall(r"\w+", " ".join(sheets))) == {team_data.cards[1].id_student}
    for sheet in sheets:
        assert re.search("2024J · Everyone.* · Data up to Tuesday 10 December 2024 Student", sheet)
    page.evaluate("window.print = () => {}")
    page.click("#print-cards")
    expect(page.locator("#printed-cards .card")).to_have_count(len(everyone) - 1)


def test_the_team_has_those_with_no_tutor_and_each_tutors_cases_and_every_link_leads_on(page, site):
    page.get_by_role("link", name="All modules").click()
    expect(page.locator(".notice")).to_contain_text(f"{MARKUP}: no clicks")
    assert page.locator("#cohorts tbody td").all_inner_texts()[1:4] == ["7", "2", "3"]
    page.click("#cohorts a")
    assert names(page) == ["Zoë Case11x"]
    page.click("#views [value=tutors]")
    ann = page.locator("[data-view=tutors] tr", has_text=ANN)
    assert ann.locator("td").all_inner_texts() == [ANN, "5", "1", "3", "20"]
    ann.get_by_role("button", name="5").click()
    assert names(page) == CASES
    page.click("#views [value=tutors]")
    ann.get_by_role("link").click()
    expect(page).to_have_url(site[0])


@pytest.mark.parametrize("place", ["exports/{}/latest.html", "exports/{}/2024-12-10/abc/report.html"])
def test_a_report_finds_the_index_from_its_places_in_the_store(device, team_data, tmp_path, place):
    (path := tmp_path / place.format(team_data.course.slug)).parent.mkdir(parents=True)
    path.write_text(cohort_pages(team_data)[0], encoding="utf-8")
    page = device()
    page.goto(path.as_uri())
    assert page.get_by_text("All modules").evaluate("a => a.href") == (tmp_path / "index.html").as_uri()


def test_the_index_searches_and_sorts(device, team_data, tmp_path):
    summary = team_data.summary
    cohorts = [
        (summary.model_copy(update={"cohort": name, "enrolled": enrolled}), "report.html")
        for name, enrolled in [
            ("A9_2024J", 1200),
            ("A10_2024J", 90),
            ("B1_2024J", 300),
            *((f"A{n}X", 5) for n in range(200)),
        ]
    ]
    write_night_index(tmp_path / "index.html", summary.as_of, cohorts)
    page = device()
    page.goto((tmp_path / "index.html").as_uri())
    shown = page.locator("tbody a:visible")
    page.get_by_role("button", name="Enrolled").click()
    assert shown.all_inner_texts()[:3] == ["A9_2024J", "B1_2024J", "A10_2024J"]
    expect(shown).to_have_count(100)
    page.get_by_role("button", name="Show all 203").click()
    expect(shown).to_have_count(203)
    page.fill("#search", "a10 2024j")
    assert shown.all_inner_texts() == ["A10_2024J"]


def test_a_starters_pages_say_so_and_lead_with_the_order(device, team_data, tmp_path):
    summary = team_data.summary.model_copy(update={"starter": True})
    first = team_data.cards[0].model_copy(update={"rank": 22})
    page = device()
    page.goto(publish(team_data.model_copy(update={"summary": summary, "cards": [first]}), tmp_path)[0])
    expect(page.get_by_text("starter model")).to_be_visible()
    expect(page.locator("#rows [data-slot=risk]")).to_have_text(f"22nd of {summary.enrolled}")
    page.click("#rows tr")
    expect(page.locator("dialog .risk strong")).to_have_text("22nd")


def test_a_students_page_stands_alone_and_offers_nothing_for_someone_who_opted_out(
    device, team_data, tmp_path
):
    page, card = device(), team_data.cards[0]
    for action in (card.action, None):
        alone = team_data.model_copy(update={"cards": [card.model_copy(update={"action": action})]})
        write_student_page(alone, tmp_path / "student.html")
        page.goto((tmp_path / "student.html").as_uri())
        expect(page.locator(".card")).to_contain_text(card.reason)
        expect(page.get_by_text("A draft message")).to_be_visible(visible=bool(action))
        expect(page.get_by_text("has opted out")).to_be_visible(visible=not action)


def test_with_scripts_blocked_it_lists_the_open_cases(device, site):
    page = device(java_script_enabled=False)
    page.goto(site[0])
    assert page.locator("noscript tr").count() == 8


def each_state(page, site):
    """Visits every kind of screen."""
    page.goto(site[0])
    page.click("#rows tr")
    page.click("#outcomes [value=contacted]")
    page.click("dialog summary")
    yield
    close_card(page)
    for summary in page.locator("main summary:visible").all():
        summary.click()
    yield
    page.goto(site[1])
    page.click("#views [value=tutors]")
    page.get_by_text("The module as a whole").click()
    yield
    page.goto(site[2])
    yield


@pytest.mark.parametrize("width", [390, 320])
def test_nothing_is_cut_off_on_a_phone_and_the_first_case_is_on_the_first_screen(device, site, width):
    page = device(width)
    page.goto(site[0])
    assert page.locator("#rows button").first.bounding_box()["y"] < 400
    cut_off = """() => [...document.querySelectorAll("main *:not(svg *, .scroll *)")].filter((one) => {
        const clipped = one.matches("button") && one.scrollWidth > one.offsetWidth;
        return one.checkVisibility() && (clipped || one.getBoundingClientRect().right > innerWidth + 1);
    }).map((one) => one.outerHTML.slice(0, 80))"""
    for _ in each_state(page, site):
        assert page.evaluate(cut_off) == []


@pytest.mark.skipif(not AXE.exists(), reason="needs axe-core: make axe")
@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_axe_finds_nothing_serious_and_the_pages_follow_dark_mode(device, site, scheme, is_dark):
    page = device(color_scheme=scheme)
    for _ in each_state(page, site):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then((result) => result.violations)")
        serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []
        red = re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]
        assert (int(red) < 128) == is_dark
