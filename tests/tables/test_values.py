from datetime import date

import pytest

from nesydrop.tables.read.values import Unreadable, read_values
from nesydrop.tables.schema import Kind

OCTOBER_1 = date(2014, 10, 1).toordinal()


@pytest.mark.parametrize(
    ("kind", "texts", "expected"),
    [
        (Kind.NUMBER, ["", "?", "NA", "n/a", "NaN", "NULL", "\\N", "#N/A", "<NA>", "None", " . "], None),
        (Kind.NUMBER, ["12.5", "12,5", " 12.50 ", "12.5%", "1.25e1", "\u00a012,500"], 12.5),
        (Kind.WHOLE, ["-4", "-4.0", "-4,00", "\u22124", "-4e0"], -4),
        (Kind.WHOLE, ["4.000", "4,000"], 4),
        (Kind.WHOLE, ["6977", "6,977", "6\u202f977", "\uff16977"], 6977),
        (Kind.ID, ["100000", "100000.0", "1e+05", "100,000", " 100000", '="100000"'], "100000"),
        (Kind.ID, ["007", "'007", '"007"'], "007"),
        (Kind.ID, ["123456", "1.23456E+05", "123 456"], "123456"),
        (Kind.CODE, ["Cafe\u0301", "Caf\u00e9\0"], "Caf\u00e9"),
        (Kind.ID, ["12E3"], "12E3"),
        (Kind.CODE, ["NA"], "NA"),
        (Kind.CODE, ["2014j", "2014J "], "2014J"),
        (Kind.YES_NO, ["Y", "y", "TRUE", "t", "yes", "1"], "Y"),
        (Kind.FLAG, ["0", "False", "N", "0.00"], 0),
        (Kind.BAND, ["10-20", "10-20%", "10 - 20 %", "10%-20%", "Oct-20", "20-Oct", "Okt 20"], "10-20%"),
        (Kind.BAND, ["2020-10-01 00:00:00", "10/20/2024", "01.10.2020", "44105"], "10-20%"),
        (Kind.BAND, ["Quintile 2"], "Quintile 2"),
        (Kind.DATE, ["2014-10-01", "2014/10/1", "20141001", "2014-10-01T00:00:00"], OCTOBER_1),
        (Kind.DATE, ["1 Oct 2014", "October 1, 2014", "01-OCT-2014", "01.10.2014", "41913"], OCTOBER_1),
    ],
)
def test_spellings_of_one_value_agree(kind, texts, expected):
    assert read_values(texts, kind) == [expected] * len(texts)


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (Kind.WHOLE, ["1.5"]),
        (Kind.WHOLE, ["1,000", "7"]),
        (Kind.WHOLE, ["1.234", "7"]),
        (Kind.WHOLE, ["2014-10-01"]),
        (Kind.NUMBER, ["inf"]),
        (Kind.NUMBER, ["1e99"]),
        (Kind.NUMBER, ["1_0"]),
        (Kind.ID, ["1.23457E+11"]),
        (Kind.FLAG, ["2"]),
        (Kind.DATE, ["01/10/2014"]),
        (Kind.DATE, ["2014-02-30"]),
    ],
)
def test_ambiguous_or_wrong_text_is_not_guessed(kind, texts):
    assert isinstance(read_values(texts, kind)[0], Unreadable)


def test_one_unambiguous_date_settles_its_column():
    assert read_values(["01/10/2014", "13/01/2015"], Kind.DATE)[0] == OCTOBER_1
    assert read_values(["01/10/2014", "01/13/2015"], Kind.DATE)[0] == date(2014, 1, 10).toordinal()


def test_categories_take_their_known_spelling_and_new_ones_stay():
    read = read_values(["PASS", "pass", "Deferred"], Kind.CATEGORY, ["Pass", "Fail"])
    assert read == ["Pass", "Pass", "Deferred"]


def test_codes_that_differ_only_in_punctuation_stay_apart():
    assert read_values(["CS-1", "CS1"], Kind.CODE, ["CS-1", "CS1"]) == ["CS-1", "CS1"]
