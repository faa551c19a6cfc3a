"""A drop that contradicts the one before it."""

from datetime import date, timedelta

import pandas as pd
import pytest

from nesydrop.tables.read.drop import read_drop
from tests.tables.drops import AS_OF, in_cohort, write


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


def delete(tables, column, values):
    for name, rows in tables.items():
        if column in rows:
            tables[name] = rows[~rows[column].isin(values)]


def campus(modules=40, day=10):
    """Modules of twelve students who click every day, on `day` of their term, with two marked quizzes."""
    courses = pd.DataFrame({"code_module": [f"M{n}" for n in range(modules)], "code_presentation": "autumn"})
    students = courses.merge(pd.Series(range(12), name="seat"), "cross")
    students["id_student"] = students.code_module + "-" + students.seat.astype(str)
    work = courses.merge(pd.Series([3, 6], name="date"), "cross").assign(assessment_type="CMA", weight=0)
    work["id_assessment"] = work.code_module + "-" + work.date.astype(str)
    clicks = students.merge(pd.Series(range(day + 1), name="date"), "cross")
    start = AS_OF - timedelta(day)
    return {
        "courses": courses.assign(start_date=start, end_date=date(2025, 6, 1)),
        "assessments": work.assign(max_score=100),
        "vle": courses.assign(id_site=1, activity_type="page"),
        "studentInfo": students.assign(final_result=""),
        "studentRegistration": students.assign(date_registration=-5, date_unregistration=""),
        "studentAssessment": students.merge(work).rename(columns={"date": "date_submitted"}).assign(score=70),
        "studentVle": clicks.assign(id_site=1, sum_click=3),
    }


@pytest.fixture(scope="module")
def eve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eve")
    return read_drop(write(campus(), folder / "drop"), folder / "dataset")


def test_an_ordinary_night_in_a_few_small_modules_refuses_nothing(eve, validate):
    tables = campus()
    delete(tables, "id_student", [f"M{module}-{seat}" for module in range(10, 40) for seat in range(5)])
    delete(tables, "code_module", ["M0"])
    delete(tables, "id_student", [f"M1-{seat}" for seat in range(12)])
    delete(tables, "id_assessment", ["M2-3"])
    rewrite("studentRegistration", "date_unregistration", "9", lambda rows: rows.code_module == "M3")(tables)
    rewrite("studentAssessment", "score", 0, lambda rows: rows.id_assessment == "M4-3")(tables)
    rewrite("studentAssessment", "score", 120, lambda rows: rows.id_assessment == "M5-3")(tables)
    clicks = tables["studentVle"]
    single_clicks = clicks[(clicks.code_module == "M7") & (clicks.date == 10)]
    tables["studentVle"] = pd.concat([clicks, single_clicks, single_clicks[:5]])
    validation = validate(tables, previous=eve)
    assert validation.verdict == "accepted with warnings", validation.message()
    for named in ("vanished: M0_autumn, M1_autumn", "12 of 12 in M3_autumn", "assessment M4-3"):
        assert named in validation.message()


def test_the_same_in_many_modules_or_with_respelled_students_is_refused(eve, validate):
    tables = campus()
    delete(tables, "code_module", ["M0", "M1", "M2"])
    rewrite("studentRegistration", "date_unregistration", "9", lambda rows: rows.code_module > "M6")(tables)
    for rows in tables.values():
        if "id_student" in rows:
            rows.loc[(rows.code_module == "M3") & (rows.seat < 5), "id_student"] = "0" + rows.id_student
    blocks = " ".join(f.title for f in validate(tables, previous=eve).findings if f.level == "block")
    for cause in ("vanished", "gained a leaving date", "missing: 5 of 12 in M3_autumn"):
        assert cause in blocks


def test_a_cohort_whose_log_is_partly_of_students_since_deleted_refuses_nothing(validate):
    tables = campus()
    clicks = tables["studentVle"]
    own = clicks.code_module == "M0"
    shoppers = clicks[own].assign(id_student=lambda rows: "x" + rows.id_student)
    tables["studentVle"] = pd.concat([clicks[~(own & (clicks.seat < 6))], shoppers])
    validation = validate(tables)
    assert validation.accepted
    assert "too many to be the staff of M0_autumn" in validation.message()
