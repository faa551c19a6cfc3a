import json
import re
import shutil

import pandas as pd
import pytest

from nesydrop.reports.validation import write_validation_report
from nesydrop.settings import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables.read.drop import validate_drop

MARKUP = "<img src=x onerror=alert(1)>$x"


def report(drop, folder, as_of, previous=None):
    options = {"as_of": as_of, "suites": shipped_suites(), "settings": TableSettings(), "previous": previous}
    return write_validation_report(
        validate_drop(drop, folder / "dataset", **options), folder / "report"
    ).parent


@pytest.fixture(scope="module")
def folder(tmp_path_factory, drop, dataset, as_of):
    """A drop with a stalled cohort, two stray clicks, and markup in a category."""
    root = tmp_path_factory.mktemp("validation")
    sent = shutil.copytree(drop, root / "drop")
    clicks = pd.read_csv(sent / "studentVle.csv").astype({"id_site": str})
    clicks = clicks.query("not (code_module == 'BBB' and code_presentation == '2024J' and date > 64)")
    clicks.loc[[0, 1], ["id_site", "date"]] = [["=1+1", -3], [MARKUP, -3]]
    clicks.to_csv(sent / "studentVle.csv", index=False)
    (sent / "vle.csv").write_text((sent / "vle.csv").read_text().replace("glossary", MARKUP))
    return report(sent, root, as_of, dataset)


def test_the_page_gives_verdict_findings_changes_and_volume_in_that_order(folder):
    page = (folder / "report.html").read_text().partition("<body>")[2]
    parts = [
        "accepted with warnings",
        "1 of 2 running cohorts",
        "BBB_2024J is held back: its clicks stopped after 2024-12-04",
        "studentVle.csv · column id_site · 2 rows",
        "=1+1",
        "Export all tables at the same moment",
        "Changes since the last drop",
        "Daily volume",
    ]
    assert sorted(parts, key=page.index) == parts


def test_rows_set_aside_can_be_downloaded_and_hold_no_formula(folder):
    rows = pd.read_csv(folder / "set_aside" / "studentVle.csv", dtype=str)
    assert rows[["id_site", "date", "row"]].values.tolist() == [["'=1+1", "-3", "2"], [MARKUP, "-3", "3"]]


def test_the_json_result_has_the_verdict_and_each_expectation(folder):
    result = json.loads((folder / "result.json").read_text())
    assert (result["verdict"], list(result["held_back"])) == ("accepted with warnings", ["BBB_2024J"])
    assert [r["result"].get("unexpected_count") for r in result["expectations"]["studentVle"]][3] == 2


def test_every_page_is_self_contained_and_shows_markup_as_text(folder):
    pages = list(folder.rglob("*.html"))
    assert len(pages) == 8
    for path in pages:
        page = path.read_text()
        assert not re.search(r"https?:|<script|<img|@import|url\(", page), path
        assert all((path.parent / link).exists() for link in re.findall(r'<a href="(.*?)"', page))
    assert "&lt;img src=x onerror=alert(1)&gt;$x" in (folder / "data_docs" / "vle.html").read_text()


def test_a_drop_that_cannot_be_read_still_gets_a_page(tmp_path, as_of):
    page = (report(tmp_path, tmp_path, as_of) / "report.html").read_text()
    assert "The drop is refused" in page
    assert "no file for courses" in page
