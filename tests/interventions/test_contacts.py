from datetime import UTC, date, datetime

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.interventions.contacts import add_contacts, as_contacts, opted_out, standing
from nesydrop.interventions.contacts_file import Enrolments, read_contacts
from nesydrop.settings import TableSettings

HEADER = "code_module,code_presentation,id_student,date,outcome,staff,note\n"
NOW = datetime(2024, 12, 20, 9, tzinfo=UTC)


@pytest.fixture
def student(dataset):
    return dataset.students("AAA_2024J").id_student[0]


@pytest.fixture
def read(tmp_path, dataset):
    def write_and_read(text, name="contacts.csv", encoding="utf-8"):
        if text is not None:
            (tmp_path / name).write_text(text, encoding=encoding)
        return read_contacts(tmp_path / name, Enrolments(dataset), date(2024, 12, 20), TableSettings())

    return write_and_read


def records(*outcomes, **columns):
    same = {"code_module": "A", "code_presentation": "J", "id_student": "1", "date": "2024-12-13"}
    return as_contacts(pd.DataFrame({**same, "outcome": outcomes, **columns}))


def received(*files):
    return add_contacts(as_contacts(), files, NOW)


def test_a_file_as_staff_save_it_reads_like_a_clean_one(read, student):
    untidy = (
        "\ufeffCalls this week\n\nID_Student;Code Module;CODE_PRESENTATION;Date;Outcome;Note;Staff;Room\n"
    )
    untidy += f"{student};aaa;2024j;13/12/2024;No Reply;'=by phone;Ann;4\n;;;;;\n"
    clean = read(f"{HEADER}AAA,2024J,{student},2024-12-13,no_reply,Ann,=by phone\n").contacts
    assert read(untidy).contacts.to_numpy().tolist() == clean.to_numpy().tolist()
    assert clean[["staff", "note"]].to_numpy().tolist() == [["Ann", "=by phone"]]


def test_a_workbook_is_read(tmp_path, read, student):
    clean = read(f"{HEADER}AAA,2024J,{student},2024-12-13,contacted\n").contacts
    clean.assign(id_student=int(student), date=date(2024, 12, 13)).to_excel(tmp_path / "c.xlsx", index=False)
    pd.testing.assert_frame_equal(read(None, "c.xlsx").contacts, clean)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("AAA,2024J,{},2024-12-13,phoned", "the outcome must be one of contacted, "),
        ("AAA,2024J,{},2024-12-22,contacted", "the date is after today"),
        ("ZZZ,2024J,{},2024-12-13,contacted", "no such cohort in the current data (ZZZ_2024J)"),
        ("AAA,2024J,7,2024-12-13,contacted", "AAA_2024J has no such student (7)"),
        ("AAA,2024J,{},soon,contacted", "(soon)"),
        ("AAA,2024J,,2024-12-13,opted_out", "id_student must be"),
        ('AAA,"2024J,{},2024-12-13,contacted,,', "must be"),
    ],
)
def test_a_bad_row_is_named_and_holds_back_no_other(read, student, row, message):
    good = f"AAA,2024J,{student},2024-12-13,opted_out,,\n"
    file = read(f"{HEADER}{good}{row.format(student)}\n{good}")
    (fault,) = file.faults
    assert fault.startswith("row 3: ")
    assert message in fault
    assert file.contacts.index.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("typed", "encoding", "note"),
    [
        ("ill, back on Monday", "utf-8", "ill, back on Monday"),
        ("café", "cp1252", "café"),
        ('"ill', "utf-8", "ill"),
    ],
)
def test_a_note_cannot_spoil_a_file(read, student, typed, encoding, note):
    start = f"AAA,2024J,{student},2024-12-13,"
    file = read(f"{HEADER}{start}contacted,,{typed}\n{start}opted_out,,\n", encoding=encoding)
    assert (file.contacts.note.tolist(), file.faults) == ([note, ""], [])


def test_a_quote_left_open_in_the_last_rows_swallows_no_opt_out(read, student):
    start = f"AAA,2024J,{student},2024-12-13,"
    file = read(f'{HEADER}{start}contacted,,"ill\n{start}opted_out\n')
    assert file.contacts.outcome.tolist() == ["contacted", "opted_out"]


@pytest.mark.parametrize("row", ["AAA,2024J,{},soon,opted_out", "AA,2024J,{},2024-12-13,opted_out"])
def test_a_faulty_opt_out_is_honoured_and_reported(read, student, row):
    file = read(HEADER + row.format(student) + "\n")
    assert opted_out(file.contacts) == {student}
    assert "honoured" in file.faults[0]


def test_tomorrows_date_is_today_in_auckland(read, student):
    assert read(f"{HEADER}AAA,2024J,{student},2024-12-21,contacted\n").faults == []


def test_a_header_alone_holds_no_contacts_and_another_table_is_refused(read):
    assert received(read(HEADER).contacts).empty
    with pytest.raises(NesyDropError, match="header"):
        read("name,mark\nAnn,3\n")


def test_a_file_handed_in_again_or_with_rows_added_loses_and_doubles_nothing():
    first, longer = records("contacted", "contacted", "undo"), records("contacted", "undo", "contacted")
    assert received(first, first).outcome.tolist() == ["contacted", "undo"]
    both = add_contacts(received(first), [longer, first], NOW)
    assert both.outcome.tolist() == ["contacted", "undo", "contacted"]
    assert standing(both).index.tolist() == [2]


def test_records_of_one_day_stand_in_the_order_made_whichever_arrives_first():
    late = records("dismissed", recorded_at="2024-12-13T16:00:00.000000Z")
    early = records("contacted", recorded_at="2024-12-13T09:00:00.000000Z")
    assert standing(received(late, early)).outcome.tolist() == ["contacted", "dismissed"]


def test_an_undo_that_names_its_record_cannot_lift_someone_elses_opt_out():
    contacts = received(
        records("contacted", "opted_out", "undo", record_id=["a", "b", "c"], undoes=["", "", "a"])
    )
    assert standing(contacts).outcome.tolist() == ["opted_out"]
    assert opted_out(received(records("contacted", "opted_out", "undo"))) == set()


def test_an_opt_out_typed_again_after_it_was_taken_back_that_day_stands():
    contacts = as_contacts()
    for outcome, people in [
        ("opted_out", {"1"}),
        ("undo", set()),
        ("opted_out", {"1"}),
        ("opted_out", {"1"}),
    ]:
        contacts = add_contacts(contacts, [records(outcome)], NOW)
        assert opted_out(contacts) == people
    assert len(contacts) == 3


def test_an_old_opt_out_handed_in_again_does_not_undo_a_later_opt_in():
    contacts = received(records("opted_out"), records("opted_in", date="2024-12-14"))
    assert add_contacts(contacts, [records("opted_out")], NOW).outcome.tolist() == ["opted_out", "opted_in"]
