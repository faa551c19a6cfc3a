import json
import shutil
from datetime import date

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.settings import TableSettings
from nesydrop.shipped import shipped_suites
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate
from tests.tables.drops import DAY, add_rows, in_cohort, stall
from tests.tables.faults import FAULTS


@pytest.fixture
def suites_with(tmp_path):
    def edit(table, *expectations):
        suites = shutil.copytree(shipped_suites(), tmp_path / "suites")
        suite = json.loads((suites / f"{table}.json").read_text())
        suite["expectations"] += expectations
        (suites / f"{table}.json").write_text(json.dumps(suite))
        return suites

    return edit


def test_the_next_night_of_a_clean_university_has_no_findings(clean, validate, tmp_path):
    night = {"as_of": date(2024, 12, 11), "latest_start": date(2024, 10, 1)}
    simulate(tmp_path / "next", students=60, presentations=2, activity=0.6, **night)
    validation = validate(tmp_path / "next", as_of=night["as_of"], previous=clean)
    assert (validation.verdict, validation.findings) == ("accepted", ())
    assert [change.cohort for change in validation.changes] == ["AAA_2024J", "BBB_2024J"]


def test_a_few_stray_rows_are_set_aside_counted_and_kept(tables, clean, validate, tmp_path, monkeypatch):
    monkeypatch.setattr("nesydrop.tables.read.rows.BATCH_ROWS", 1)
    add_rows(tables, "studentVle", id_site="nothing")
    add_rows(tables, "studentVle", id_site=tables["vle"].id_site.iloc[-1], sum_click="-3")
    add_rows(tables, "studentVle", sum_click="1", date="soon")
    clicks = tables.pop("studentVle")
    validation = validate(tables | {"studentVle_1": clicks[:-2], "studentVle_2": clicks[-2:]})

    assert validation.verdict == "accepted with warnings"
    assert {(f.column, f.count) for f in validation.findings} == {
        ("id_site", 1),
        ("sum_click", 1),
        ("date", 1),
    }
    assert (validation.rows["studentVle"], validation.rows_set_aside["studentVle"]) == (len(clicks), 3)
    places = validation.set_aside["studentVle"][["file", "row"]].values.tolist()
    assert places == [["studentVle_1.csv", len(clicks) - 1], ["studentVle_2.csv", 2], ["studentVle_2.csv", 3]]
    assert (
        validation.dataset.version == clean.version == read_drop(tmp_path / "drop", tmp_path / "read").version
    )


def test_early_banked_marks_and_a_handful_of_strays_do_not_block_a_young_table(tables, clean, validate):
    """OULAD dates banked marks -1, even those of students who register weeks later."""
    add_rows(tables, "studentAssessment", 3, id_student="0" + tables["studentAssessment"].id_student.iloc[-1])
    for student in range(60):
        add_rows(tables, "studentAssessment", id_student=str(student), date_submitted="-1", is_banked="1")
    validation = validate(tables)
    assert (validation.verdict, validation.dataset.version) == ("accepted with warnings", clean.version)
    assert validation.rows_set_aside["studentAssessment"] == 63


def test_strays_within_tolerance_block_if_they_are_one_cohorts_last_week(tables, validate):
    clicks = tables["studentVle"]
    is_last_week = in_cohort(clicks, "AAA_2024J") & (clicks.date.astype(int) > DAY - 7)
    others = clicks[~is_last_week]
    padding = others.sample(60_000, replace=True, random_state=0).assign(sum_click=range(1, 60_001))
    clicks.loc[clicks.index[is_last_week][:60], "id_site"] = "new"
    (block,) = (
        f
        for f in validate(tables | {"studentVle": pd.concat([clicks, padding])}).findings
        if f.level == "block"
    )
    assert "AAA_2024J's clicks in the last 7 days" in block.title


def test_an_unknown_outcome_is_never_a_label(tables, validate):
    tables["studentInfo"].loc[0, "final_result"] = "Deferred"
    validation = validate(tables)
    assert "Deferred" in validation.message()
    assert pd.isna(validation.dataset.students("AAA_2023J").final_result[0])


def test_columns_that_lost_all_their_values_warn(tables, validate):
    tables["studentAssessment"]["score"] = tables["studentRegistration"]["date_unregistration"] = ""
    assert {f.column for f in validate(tables).findings} == {"score", "date_unregistration"}


@pytest.mark.parametrize(
    ("last_day", "reason"), [(DAY - 6, "stopped after 2024-12-04"), (-99, "no clicks at all")]
)
def test_a_stalled_cohort_is_held_back_even_by_override(last_day, reason, tables, clean, validate):
    stall(tables, "AAA_2024J", last_day)
    validation = validate(tables, previous=clean, override="anyway")
    assert (validation.verdict, validation.override) == ("accepted with warnings", None)
    assert list(validation.held_back) == ["AAA_2024J"]
    assert reason in validation.held_back["AAA_2024J"]
    assert [validation.dataset.reaches(name, DAY) for name in ("AAA_2024J", "BBB_2024J")] == [False, True]


def test_a_feed_that_resumes_without_its_missed_day_warns(tables, validate):
    tables["studentVle"] = tables["studentVle"].query(f"date not in ('{DAY - 3}', '{DAY - 2}', '{DAY - 1}')")
    validation = validate(tables)
    assert (validation.verdict, validation.held_back) == ("accepted with warnings", {})
    assert "a gap remains" in validation.message()


def test_an_override_lifts_a_block_and_is_recorded(tables, validate, tmp_path):
    drop = FAULTS["empty_table"][0](tables, tmp_path / "sent")
    summary = json.loads(json.dumps(validate(drop, override="first week").summary()))
    assert (summary["verdict"], summary["override"]) == ("accepted by override", "first week")
    assert "the table is empty" in summary["overridden"]
    assert Dataset(tmp_path / "dataset").version == summary["data_version"]


def test_no_override_accepts_a_drop_that_cannot_be_read(tables, validate, tmp_path):
    del tables["vle"]
    assert not validate(tables, override="please").accepted
    assert [path.name for path in tmp_path.iterdir()] == ["drop"]


@pytest.mark.parametrize(
    "setting", [name for name in TableSettings.model_fields if name.startswith("max_c")] + ["max_table_rows"]
)
def test_input_past_a_limit_is_refused_with_the_setting_to_raise(setting, clean_drop, validate):
    validation = validate(clean_drop, settings=TableSettings(**{setting: 3}))
    assert not validation.accepted
    assert f"tables.{setting}" in validation.message()


def test_the_unpacked_size_is_limited(clean_drop, validate, tmp_path):
    shutil.make_archive(tmp_path / "drop", "zip", clean_drop)
    settings = TableSettings(max_unpacked_gigabytes=0.0001)
    assert "max_unpacked_gigabytes" in validate(tmp_path / "drop.zip", settings=settings).message()


def test_any_expectation_added_to_a_suite_changes_the_verdict(clean_drop, validate, suites_with, tmp_path):
    suites = suites_with(
        "studentInfo",
        {"type": "expect_column_values_to_match_regex", "kwargs": {"column": "id_student", "regex": "^S"}},
        {
            "type": "expect_column_mean_to_be_between",
            "kwargs": {"column": "studied_credits", "max_value": 1},
            "severity": "warning",
        },
    )
    block, warning = validate(clean_drop, suites=suites).findings
    assert (block.level, block.count, block.examples[0].row) == ("block", 240, 2)
    assert (warning.level, warning.column) == ("warn", "studied_credits")
    with pytest.raises(NesyDropError, match="match_regex"):
        read_drop(clean_drop, tmp_path / "read", suites=suites)


def test_any_expectation_of_rows_can_set_them_aside(clean_drop, validate, suites_with):
    kwargs = {"column": "id_student", "regex": "^100001$", "mostly": 0.5}
    check = {
        "type": "expect_column_values_to_not_match_regex",
        "kwargs": kwargs,
        "meta": {"then": "set_aside"},
    }
    validation = validate(clean_drop, suites=suites_with("studentAssessment", check))
    assert set(validation.set_aside["studentAssessment"].id_student) == {"100001"}
    assert "100001" not in set(validation.dataset.submissions("AAA_2023J").id_student)


@pytest.mark.parametrize(
    "expectation",
    [
        {"type": "expect_wonders"},
        {"type": "expect_column_values_to_be_unique", "kwargs": {"column": "typo"}},
        {"type": "expect_column_to_exist", "kwargs": {"column": "start_date"}, "meta": {"then": "blank"}},
    ],
)
def test_a_broken_suite_is_blamed_and_the_drop_is_not(expectation, clean_drop, validate, suites_with):
    with pytest.raises(NesyDropError, match=r"courses\.json"):
        validate(clean_drop, suites=suites_with("courses", expectation))
