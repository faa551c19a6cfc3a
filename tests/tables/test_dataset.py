import json
import shutil

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.tables.dataset import Dataset
from nesydrop.tables.read.drop import read_drop
from tests.tables.drops import add_rows, in_cohort, write
from tests.tables.faults import FAULTS


def files(dataset):
    return {path.relative_to(dataset.root): path.read_bytes() for path in dataset.root.rglob("*.*")}


def test_clicks_are_summed_by_student_resource_and_day(tables, clean):
    sent = tables["studentVle"].astype({"date": int, "sum_click": int})
    expected = sent[in_cohort(sent, "BBB_2024J")].groupby(["id_student", "id_site", "date"]).sum_click.sum()
    stored = clean.cohort("BBB_2024J").student_vle
    assert stored.values.tolist() == expected.reset_index().values.tolist()


def test_other_enrolments_count_days_from_this_cohorts_start(tables, clean):
    others = clean.other_enrolments("AAA_2024J")
    sent = tables["studentRegistration"]
    here = in_cohort(sent, "AAA_2024J")
    elsewhere = sent[~here & sent.id_student.isin(sent.id_student[here])]
    days = pd.to_numeric(elsewhere.date_registration) - 366 * (elsewhere.code_presentation == "2023J")
    assert set(others.start_day) == {-366, 0}
    assert sorted(others.date_registration.dropna()) == sorted(days.dropna())


def test_only_the_files_of_what_changed_differ(tables, clean, tmp_path):
    add_rows(tables, "studentVle", sum_click="9")
    shuffled = {name: rows.sample(frac=1, random_state=1) for name, rows in tables.items()}
    changed = read_drop(write(shuffled, tmp_path / "drop"), tmp_path / "out")
    different = {path.as_posix() for path, content in files(changed).items() if content != files(clean)[path]}
    assert different == {"index.json", "BBB_2024J/clicks.parquet"}
    assert changed.version != clean.version
    assert changed.fingerprint("AAA_2024J") == clean.fingerprint("AAA_2024J")


def test_a_data_version_gives_back_a_drop_of_itself(clean, tmp_path):
    clean.write_drop(tmp_path / "drop")
    assert files(read_drop(tmp_path / "drop", tmp_path / "out")) == files(clean)


def test_cohorts_with_one_student_or_none_can_be_read(tables, tmp_path):
    for name in ("studentInfo", "studentRegistration", "studentVle"):
        tables[name] = tables[name][in_cohort(tables[name], "AAA_2023J")].query("id_student == '100001'")
    tables["studentAssessment"] = tables["studentAssessment"].head(1).assign(id_student="100001")
    dataset = read_drop(write(tables, tmp_path / "drop"), tmp_path / "out")
    assert set(dataset.cohort("AAA_2023J").student_vle.id_student) == {"100001"}
    assert dataset.cohort("BBB_2024J").student_vle.empty


@pytest.mark.parametrize("column", ["score", "id_assessment"])
def test_reading_refuses_faulty_rows_past_the_tolerance(column, tables, tmp_path):
    tables["studentAssessment"][column] = "Z+"
    with pytest.raises(NesyDropError, match=f"column {column}"):
        read_drop(write(tables, tmp_path / "drop"), tmp_path / "out")


def test_a_folder_of_other_files_is_never_replaced(clean_drop):
    with pytest.raises(NesyDropError, match="empty folder"):
        read_drop(clean_drop, clean_drop)


def test_an_unknown_cohort_or_format_is_named(clean, tmp_path):
    with pytest.raises(NesyDropError, match=r"no cohort ZZZ_2024J.*AAA_2023J"):
        clean.cohort("ZZZ_2024J")
    copy = shutil.copytree(clean.root, tmp_path / "copy")
    (copy / "index.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NesyDropError, match="format 99"):
        Dataset(copy)


@pytest.mark.parametrize("name", ["empty_table", "marks_from_nought_to_one", "last_day_appended_twice"])
def test_reading_refuses_what_validation_refuses(name, tables, tmp_path):
    make, words = FAULTS[name]
    with pytest.raises(NesyDropError, match=words[0]):
        read_drop(make(tables, tmp_path / "drop"), tmp_path / "dataset")
    assert not (tmp_path / "dataset").exists()
