"""A drop that contradicts the one before it."""

import pandas as pd
import pytest

from tests.tables.drops import in_cohort


def rewrite(table, column, new, where):
    def change(tables):
        rows = tables[table]
        rows.loc[where(rows), column] = new

    return change


def finished(rows):
    return in_cohort(rows, "AAA_2023J")


def first_few(chosen, count):
    return chosen & (chosen.cumsum() <= count)


def leading_zeros(tables):
    for rows in tables.values():
        if "id_student" in rows:
            rows["id_student"] = "0" + rows.id_student


def moderation(tables):
    work = tables["studentAssessment"]
    work["score"] = (pd.to_numeric(work.score) * 0.85).round().astype("str").fillna("")


WRONG = {
    "passes have become fails": rewrite(
        "studentInfo", "final_result", "Fail", lambda rows: finished(rows) & (rows.final_result == "Pass")
    ),
    "have become passes": rewrite("studentInfo", "final_result", "Pass", finished),
    "lost over half their value": rewrite(
        "studentAssessment", "score", "0", lambda rows: rows.id_assessment == "1000"
    ),
    "leaving dates have been wiped": rewrite("studentRegistration", "date_unregistration", "", finished),
    "gained a leaving date": rewrite(
        "studentRegistration",
        "date_unregistration",
        "69",
        lambda rows: in_cohort(rows, "AAA_2024J") & (rows.date_unregistration == ""),
    ),
    "spell each identifier as before": leading_zeros,
}
ORDINARY = {
    "two passes quashed": rewrite(
        "studentInfo", "final_result", "Fail", lambda rows: first_few(rows.final_result == "Pass", 2)
    ),
    "six resits passed": rewrite(
        "studentInfo",
        "final_result",
        "Pass",
        lambda rows: first_few(finished(rows) & (rows.final_result == "Fail"), 6),
    ),
    "every pass a distinction": rewrite(
        "studentInfo", "final_result", "Distinction", lambda rows: rows.final_result == "Pass"
    ),
    "six marks set to 0": rewrite(
        "studentAssessment", "score", "0", lambda rows: first_few(rows.id_assessment == "1000", 6)
    ),
    "ten leavers at the census": rewrite(
        "studentRegistration",
        "date_unregistration",
        "69",
        lambda rows: first_few(in_cohort(rows, "AAA_2024J") & (rows.date_unregistration == ""), 10),
    ),
    "every mark moderated": moderation,
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_rewritten_past_is_refused_with_its_cause(cause, tables, clean, validate):
    WRONG[cause](tables)
    validation = validate(tables, previous=clean)
    assert not validation.accepted
    assert cause in validation.message()


@pytest.mark.parametrize("correction", ORDINARY)
def test_an_ordinary_correction_passes(correction, tables, clean, validate):
    ORDINARY[correction](tables)
    validation = validate(tables, previous=clean)
    assert validation.changes
    assert validation.accepted, validation.message()


def test_changes_too_few_in_any_cohort_are_refused_together(tables, clean, validate):
    info = tables["studentInfo"]
    for cohort in ("AAA_2023J", "BBB_2023J"):
        info.loc[first_few(in_cohort(info, cohort) & (info.final_result == "Pass"), 4), "final_result"] = (
            "Fail"
        )
    assert ": 8 of" in validate(tables, previous=clean).message()
