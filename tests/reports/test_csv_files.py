import csv

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.reports.csv_files import csv_bytes, join_csv, read_csv, without_students, write_csv

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", "  =1"]
HARMLESS = ["007", "NA", "", "a=b", 'say "hi", then\nleave', "Zoë 学生"]


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def test_formulas_are_defused_while_negative_numbers_and_other_text_are_not(tmp_path):
    write_csv(pd.DataFrame({"reason": FORMULAS + HARMLESS, "bias": -2.5, "day": -3}), tmp_path / "a.csv")
    expected = [f"'{text}" for text in FORMULAS] + HARMLESS
    assert cells(tmp_path / "a.csv") == [[text, "-2.5", "-3"] for text in expected]


def test_excel_is_told_the_encoding_and_pandas_still_finds_the_first_column(tmp_path):
    write_csv(pd.DataFrame({"reason": ["Zoë", "b"], "at_risk": [True, False]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == "\ufeffreason,at_risk\r\nZoë,true\r\nb,false\r\n".encode()
    assert pd.read_csv(tmp_path / "a.csv").to_dict("list") == {
        "reason": ["Zoë", "b"],
        "at_risk": [True, False],
    }


def test_reading_undoes_writing(tmp_path):
    frame = pd.DataFrame({"id_student": [*FORMULAS, *HARMLESS, "'quoted"], "risk": 0.1 + 0.2})
    write_csv(frame, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv"), frame, check_exact=True)


def test_joined_files_have_one_header_and_must_agree_on_it():
    parts = [csv_bytes({"day": days}) for days in ([], [1, 2], [3])]
    assert join_csv(parts) == "\ufeffday\r\n1\r\n2\r\n3\r\n".encode()
    with pytest.raises(NesyDropError, match="different columns"):
        join_csv([*parts, csv_bytes({"risk": [0.5]})])


def test_a_blank_number_is_read_as_missing(tmp_path):
    write_csv(pd.DataFrame({"priority_score": [0.5, None], "opened_on": ["", ""]}), tmp_path / "a.csv")
    rows = read_csv(tmp_path / "a.csv")
    assert (rows.priority_score.isna().tolist(), rows.opened_on.tolist()) == ([False, True], ["", ""])


def test_a_student_is_taken_out_as_a_row_and_as_a_peer_and_nothing_else_changes():
    def listed(*rows):
        return csv_bytes(pd.DataFrame(rows, columns=["id_student", "intervention", "action"]))

    other = ("112", "score_support", 'Due on 12 Nov, "late"\nor not')
    before = listed(
        ("12", "", ""), ("=1", "", ""), ("7", "peer_matching", "Offer, if they agree: 5, 12."), other
    )
    assert without_students(before, {"12", "=1"}) == listed(
        ("7", "peer_matching", "Offer, if they agree."), other
    )
    assert without_students(before, {"1"}) == before
