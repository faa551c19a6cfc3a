from datetime import date

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.interventions.contacts import merge_contacts, opted_out, read_contacts

HEADER = "code_module,code_presentation,id_student,date,outcome\n"


@pytest.fixture
def student(dataset):
    return dataset.students("AAA_2024J").id_student[0]


@pytest.fixture
def read(tmp_path, dataset):
    def write_and_read(text):
        (tmp_path / "contacts.csv").write_text(text, encoding="utf-8")
        return read_contacts(tmp_path / "contacts.csv", dataset, today=date(2024, 12, 20))

    return write_and_read


def test_a_file_as_staff_save_it_reads_like_a_clean_one(read, student):
    untidy = "\ufeffCalls this week\n\nID_Student;Code Module;CODE_PRESENTATION;Date;Outcome;Notes\n"
    untidy += f"{student};aaa;2024j;13/12/2024;Opted Out;by phone\n;;;;;\n"
    assert read(untidy).to_numpy().tolist() == [["AAA", "2024J", student, "2024-12-13", "opted_out"]]


def test_a_workbook_is_read(tmp_path, read, student):
    clean = read(f"{HEADER}AAA,2024J,{student},2024-12-13,contacted\n")
    clean.assign(id_student=int(student), date=date(2024, 12, 13)).to_excel(tmp_path / "c.xlsx", index=False)
    pd.testing.assert_frame_equal(read_contacts(tmp_path / "c.xlsx"), clean)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("AAA,2024J,{},2024-12-13,phoned", r"row 3 \(phoned\): the outcome must be one of contacted, "),
        ("AAA,2024J,{},2025-12-13,contacted", r"row 3 \(2025-12-13\): the date is after today"),
        ("ZZZ,2024J,{},2024-12-13,contacted", r"row 3 \(ZZZ_2024J\): there is no such cohort"),
        ("AAA,2024J,7,2024-12-13,opted_out", r"row 3 \(7 in AAA_2024J\): the cohort has no such student"),
        ("AAA,2024J,{},soon,contacted", "soon"),
    ],
)
def test_a_bad_row_is_named(read, student, row, message):
    with pytest.raises(NesyDropError, match=message):
        read(f"{HEADER}AAA,2024J,{student},2024-12-13,contacted\n{row.format(student)}\n")


def test_a_header_alone_holds_no_contacts(read):
    assert read(HEADER).empty


def test_handing_in_a_file_twice_changes_nothing(read, student):
    contacts = read(f"{HEADER}AAA,2024J,{student},2024-12-13,opted_out\n")
    pd.testing.assert_frame_equal(merge_contacts(None, contacts, contacts), contacts)
    assert opted_out(contacts) == {student}
    assert opted_out(None) == set()
