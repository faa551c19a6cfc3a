import pytest

from nesydrop.settings import TableSettings
from nesydrop.tables.read.table_file import read_table_file
from nesydrop.tables.schema import STUDENT, Column, Kind, Table

CALLS = Table("calls", (STUDENT, Column("date", Kind.DATE), Column("outcome", Kind.CATEGORY, blank=True)))


def read(path):
    return read_table_file(path, CALLS, {"outcome": ["opted_out"]}, TableSettings())


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (path := tmp_path / "calls.csv").write_text(
        "Calls\n\nID Student;Date;Outcome\n007;3.11.2014;Opted Out\n\n8;2014-11-04\n9;2014-11-05;new\n"
    )
    rows, _ = read(path)
    assert rows.fillna("-").reset_index().values.tolist() == [
        [4, "007", "2014-11-03", "opted_out"],
        [6, "8", "2014-11-04", "-"],
        [7, "9", "2014-11-05", "new"],
    ]


def test_row_numbers_hold_across_blocks_and_short_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("nesydrop.tables.read.rows._BLOCK_BYTES", 200)
    lines = (f"{row},2014-11-04" + (",x" if row % 7 < 3 or row > 400 else "") for row in range(2, 500))
    (path := tmp_path / "calls.csv").write_text("id_student,date,outcome\n" + "\n".join(lines) + "\n")
    rows, _ = read(path)
    assert rows.index.tolist() == rows.id_student.astype(int).tolist() == list(range(2, 500))


@pytest.mark.parametrize(("header_end", "row_end"), [(",", ""), ("", ",")])
def test_a_separator_at_the_end_of_every_line_is_not_held_in_memory(
    header_end, row_end, tmp_path, monkeypatch
):
    monkeypatch.setattr("nesydrop.tables.read.rows._MOST_RAGGED", 5)
    (path := tmp_path / "calls.csv").write_text(
        f"id_student,date,outcome{header_end}\n" + f"1,2014-11-04,x{row_end}\n" * 9
    )
    assert read(path)[0].outcome.tolist() == ["x"] * 9


def test_an_ambiguous_value_is_named_with_its_row(tmp_path):
    (path := tmp_path / "calls.csv").write_text("id_student,date,outcome\n1,03/11/2014,x\n")
    ((row, fault),) = read(path)[1].items()
    assert (row, "ambiguous" in fault, "03/11/2014" in fault) == (2, True, True)
