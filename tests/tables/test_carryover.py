"""Taking unchanged files' clicks from the previous version gives what reading every file gives."""

from datetime import timedelta

import pytest

from nesydrop.settings import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables.read import rows
from nesydrop.tables.read.drop import validate_drop
from tests.tables.drops import AS_OF, DAY, add_rows, write

AAA = {"code_module": "AAA", "code_presentation": "2024J"}
LATEST = f"studentVle_2024J_{DAY // 7}"


def by_week(tables):
    """Among the clicks are a tutor's, a future student's, and one on a resource that is not listed yet."""
    tables = {name: frame.copy() for name, frame in tables.items()}
    add_rows(tables, "studentVle", **AAA, id_student="tutor", id_site="0", date="8")
    site = tables["vle"].query("code_module == 'AAA' and code_presentation == '2024J'").id_site.iloc[0]
    add_rows(tables, "studentVle", **AAA, id_student="1", id_site=site, date="15")
    student = tables["studentInfo"].id_student.iloc[-1]
    add_rows(tables, "studentVle", code_module="BBB", id_student=student, id_site="1", date="22")
    clicks = tables.pop("studentVle")
    weeks = clicks.groupby([clicks.code_presentation, clicks.date.astype(int) // 7])
    return tables | {f"studentVle_{term}_{week}": part for (term, week), part in weeks}


def checked(tables, folder, as_of=AS_OF, **options):
    options |= {"as_of": as_of, "suites": shipped_suites(), "settings": TableSettings()}
    return validate_drop(write(tables, folder / "drop"), folder / "dataset", **options)


@pytest.fixture(scope="module")
def eve(clean_tables, tmp_path_factory):
    folder, tables = tmp_path_factory.mktemp("eve"), by_week(clean_tables)
    del tables[LATEST]
    (cache := folder / "cache").mkdir()
    return {
        "previous": checked(tables, folder, AS_OF - timedelta(days=1), cache=cache).dataset,
        "cache": cache,
    }


def a_new_day(tables):
    return {"10", "3"}


def late_rows_a_new_student_and_a_new_resource(tables):
    tables["studentVle_late"] = tables["studentVle_2024J_5"].head(3).assign(sum_click="1000")
    for table in ("studentInfo", "studentRegistration"):
        add_rows(tables, table, **AAA, id_student="1")
    add_rows(tables, "vle", id_site="1")
    tables["studentInfo"].loc[0, "gender"] = "X"
    return {"late", "2", "3", "5", "10"}


def a_student_is_removed(tables):
    for table in ("studentInfo", "studentRegistration"):
        tables[table] = tables[table][:-1]


@pytest.mark.parametrize(
    "change", [a_new_day, late_rows_a_new_student_and_a_new_resource, a_student_is_removed]
)
def test_the_version_and_findings_are_those_of_a_full_reading(
    change, clean_tables, eve, tmp_path, monkeypatch
):
    tables, read, cells = by_week(clean_tables), set(), rows._cells
    weeks = change(tables)
    full = checked(tables, tmp_path / "full", previous=eve["previous"])
    monkeypatch.setattr(rows, "_cells", lambda part, *rest: read.add(part.path.stem) or cells(part, *rest))
    quick = checked(tables, tmp_path / "quick", **eve)

    assert full.accepted, full.message()
    assert quick.summary() == full.summary()
    for path in full.dataset.root.rglob("*.*"):
        assert (quick.dataset.root / path.relative_to(full.dataset.root)).read_bytes() == path.read_bytes(), (
            path
        )
    assert not any("2023J" in name for name in read)
    if weeks:
        assert {name.rpartition("_")[2] for name in read if "Vle" in name} <= weeks


def test_an_old_file_that_is_sent_again_under_a_new_name_is_refused(clean_tables, eve, tmp_path):
    tables = by_week(clean_tables)
    assert (
        "delivered twice"
        in checked(tables | {"studentVle_9": tables["studentVle_2023J_4"]}, tmp_path, **eve).message()
    )
