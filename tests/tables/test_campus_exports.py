"""What is ordinary in a campus's export is read rightly, even under the unedited suites of 0.1.0."""

import tarfile
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from nesydrop.settings import TableSettings
from nesydrop.tables.read.drop import read_drop, validate_drop
from tests.tables.drops import AS_OF, add_rows, in_cohort, write

COHORT = {"code_module": "AAA", "code_presentation": "2024J"}
NAME = "AAA_2024J"
ESSAY, QUIZ, UNDATED, OLD, PRACTICE = "essay", "quiz", "undated", "old", "practice"


@pytest.fixture(scope="module")
def old_suites(tmp_path_factory):
    with tarfile.open(Path(__file__).parents[1] / "release/0.1.0.tar.xz") as archive:
        members = [member for member in archive if "expectations/" in member.name]
        archive.extractall(folder := tmp_path_factory.mktemp("released"), members, filter="data")
    return folder / "expectations"


def plus(tables, table, columns, rows, **values):
    more = pd.DataFrame(rows, columns=columns.split()).assign(**values)
    tables[table] = pd.concat([tables.get(table), more], ignore_index=True)


@pytest.fixture(scope="module")
def campus(tmp_path_factory, clean_tables, old_suites):
    """The clean drop, with five more assessments and students a to h in one cohort."""
    tables = dict(clean_tables)
    plus(tables, "studentInfo", "id_student", list("abcdefgh"), **COHORT)
    spells = [
        ("a", "2024-10-11", ""), ("a", "", "2024-10-04"),
        ("b", -9, 20), ("b", 5, ""), ("b", 30, 40),
        ("c", -9, 3), ("c", 10, 50),
        *((student, -9, "") for student in "defgh"),
    ]  # fmt: skip
    plus(tables, "studentRegistration", "id_student date_registration date_unregistration", spells, **COHORT)
    plus(tables, "studentInfo", "id_student", ["a"], code_module="BBB", code_presentation="2024J")
    plus(tables, "studentRegistration", "id_student", ["a"], code_module="BBB", code_presentation="2024J")
    work = [
        (
            ESSAY,
            "assign",
            "2024-10-21",
            10,
            20,
            "'t Essay, \u2116 1",
            "https://lms.example/1",
            "2024-10-28",
            "",
        ),
        (QUIZ, "online_quiz", 30, 10, "", "", "javascript:alert(1)", "", ""),
        (UNDATED, "Lab book", "", 0, 0, "", "", "", ""),
        (OLD, "assign", "2021-10-21", 10, "", "", "", "", ""),
        (PRACTICE, "quiz", 5, 0, "", "Warm-up", "", "", "yes"),
    ]
    columns = "id_assessment assessment_type date weight max_score title url cutoff optional"
    plus(tables, "assessments", columns, work, **COHORT)
    attempts = [
        (ESSAY, "a", 19, "17", ""), (ESSAY, "a", 16, "4", ""), (ESSAY, "a", 25, "", ""),
        (ESSAY, "b", "2024-10-20 16:00", "11", ""), (ESSAY, "b", "2024-10-20 09:00", "19", ""),
        (ESSAY, "c", 20, "22", ""), (ESSAY, "d", 20, "-2", ""), (ESSAY, "e", 20, "B+", ""),
        (ESSAY, "f", 20, "85%", ""), (ESSAY, "g", 20, "3/4", ""), (ESSAY, "h", 20, "-1", ""),
        (QUIZ, "a", "", "60", ""), (QUIZ, "b", "", "60", 45), (QUIZ, "c", "", "60", 28),
        (QUIZ, "d", "", "60", ""), (QUIZ, "e", "", "EX", ""), (QUIZ, "f", "", "", ""),
        (QUIZ, "g", "", "0", ""),
        (UNDATED, "a", "", "complete", ""), (UNDATED, "b", 9, "5", ""), (OLD, "a", "", "70", ""),
        *((QUIZ, "test-student", day, "50", "") for day in range(30)),
    ]  # fmt: skip
    plus(tables, "studentAssessment", "id_assessment id_student date_submitted score date_marked", attempts)
    own = [(QUIZ, "d", 35, ""), (QUIZ, "d", "2024-11-10", ""), (QUIZ, "h", "", "true")]
    plus(tables, "studentDeadline", "id_assessment id_student date excused", own)
    closures = [
        ("2024-12-20", "2024-12-27", ""), ("2024-12-28", "2025-01-02", ""),
        ("2025-03-01", "2025-03-01", "BBB"), ("2030-01-01", "2030-01-05", ""),
    ]  # fmt: skip
    plus(tables, "closures", "start_date end_date code_module", closures)
    roster = [
        ("a", "t1", "Nan Simulated", "a@campus.example"),
        ("a", "t2", "Nan Simulated", ""),
        ("b", "", "Na", ""),
        ("c", "T1", "", ""),
        ("d", "t1", "", ""),
    ]
    plus(tables, "roster", "id_student tutor name email", roster, **COHORT)
    folder = tmp_path_factory.mktemp("campus")
    drop = write(tables, folder / "drop")
    validation = validate_drop(drop, folder / "out", as_of=AS_OF, suites=old_suites, settings=TableSettings())
    assert validation.accepted, validation.message()
    return validation


def listed(frame, columns):
    return frame[columns.split()].astype(object).where(frame.notna(), None).values.tolist()


def attempts(campus, assessment, columns):
    return listed(campus.dataset.submissions(NAME).query("id_assessment == @assessment"), columns)


def test_spells_are_in_order_and_those_that_overlap_are_one(campus):
    columns = "id_student date_registration date_unregistration"
    spells = campus.dataset.cohort(NAME).student_registration.query("id_student in ('a', 'b', 'c')")
    assert listed(spells, columns) == [
        ["a", None, 3],
        ["a", 10, None],
        ["b", -9, None],
        ["c", -9, 3],
        ["c", 10, 50],
    ]
    students = campus.dataset.students(NAME).query("id_student in ('a', 'c')")
    assert listed(students, columns) == [["a", None, None], ["c", -9, 50]]
    elsewhere = campus.dataset.other_enrolments("BBB_2024J").query("id_student == 'a'")
    assert listed(elsewhere, columns) == [["a", None, 3], ["a", 10, None]]


def test_attempts_are_in_order_and_every_kind_of_mark_is_out_of_100(campus):
    assert attempts(campus, ESSAY, "id_student date_submitted score") == [
        ["a", 16, 20], ["a", 19, 85], ["a", 25, None], ["b", 19, 55], ["c", 20, 100],
        ["d", 20, 0], ["e", 20, 88], ["f", 20, 85], ["g", 20, 75], ["h", 20, None],
    ]  # fmt: skip


def test_marked_work_without_a_date_is_neither_late_nor_known_early(campus):
    assert attempts(campus, QUIZ, "id_student date_submitted date_marked") == [
        ["a", 30, None], ["b", 30, 45], ["c", 28, 28], ["d", 40, None],
    ]  # fmt: skip
    assert attempts(campus, UNDATED, "id_student date_submitted score") == [["a", 269, None], ["b", 9, None]]
    assert attempts(campus, OLD, "date_submitted") == [[269]]


def test_extensions_excusals_and_closures_reach_the_cohort(campus):
    tables = campus.dataset.cohort(NAME)
    assert listed(tables.student_deadline, "id_student date excused") == [
        ["d", 40, False], ["e", None, True], ["h", None, True],
    ]  # fmt: skip
    assert listed(tables.closures, "start_day end_day") == [[80, 93]]
    assert campus.dataset.course("BBB_2024J").closures == ((80, 93), (151, 151))
    assert [tables.course.is_closed(date(2025, 1, day)) for day in (2, 3)] == [True, False]


def test_assessments_have_titles_safe_links_and_our_types(campus):
    work = (
        campus.dataset.cohort(NAME)
        .assessments.set_index("id_assessment")
        .loc[[ESSAY, QUIZ, UNDATED, PRACTICE]]
    )
    assert listed(work, "assessment_type title url cutoff optional") == [
        ["TMA", "'t Essay, \u2116 1", "https://lms.example/1", 27, False],
        ["CMA", None, None, None, False],
        ["TMA", None, None, None, False],
        ["CMA", "Warm-up", None, None, True],
    ]


def test_validation_names_the_work_that_nobody_can_have_missed(campus):
    said = {
        level: " ".join(item for f in campus.findings if f.level == level for item in f.items)
        for level in ("warn", "note")
    }
    assert f"{OLD} of {NAME} (its deadline" in said["warn"]
    assert f"{QUIZ} of {NAME} (it was due on 2024-10-31, and 3 of" in said["warn"]
    assert f"Warm-up of {NAME}" in said["note"]


def test_names_are_in_the_roster_and_nowhere_else(campus):
    assert listed(campus.roster, "id_student tutor name") == [
        ["a", "t1", "Nan Simulated"],
        ["b", None, "Na"],
        ["c", "t1", None],
        ["d", "t1", None],
    ]
    assert len(campus.set_aside["roster"]) == 1
    stored = [pd.read_parquet(path).to_csv() for path in campus.dataset.root.rglob("*.parquet")]
    assert "Simulated" not in repr(
        [campus.findings, campus.set_aside["roster"].to_csv(), campus.suite_results, stored]
    )


def test_its_data_version_gives_back_a_drop_of_itself(campus, tmp_path):
    campus.dataset.write_drop(tmp_path / "drop")
    assert read_drop(tmp_path / "drop", tmp_path / "out").version == campus.dataset.version


def test_dates_scales_words_staff_and_empty_rows_give_the_clean_version(tables, clean, validate, old_suites):
    def dated(table, column, time):
        rows = tables[table]
        starts = pd.to_datetime(rows.code_presentation.str[:4] + "-10-01")
        return starts + pd.to_timedelta(pd.to_numeric(rows[column]), "D") + pd.Timedelta(time)

    # Half past midnight in Auckland is the day before in UTC.
    local = dated("studentVle", "date", "30min").dt.tz_localize("Pacific/Auckland")
    tables["studentVle"]["date"] = local.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    for column in ("date_registration", "date_unregistration"):
        local = dated("studentRegistration", column, "30min").dt.tz_localize("Pacific/Auckland")
        seconds = (local - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        tables["studentRegistration"][column] = seconds.fillna(0).astype(int)
    tables["assessments"]["date"] = dated("assessments", "date", "23h").dt.strftime("%d/%m/%Y %H:%M")
    tables["courses"]["end_date"] = dated("courses", "module_presentation_length", "0h")
    del tables["courses"]["module_presentation_length"]
    tables["assessments"] = (
        tables["assessments"].replace({"TMA": "assign", "CMA": "Selbsttest"}).assign(max_score=30)
    )
    tables["studentAssessment"]["score"] = pd.to_numeric(tables["studentAssessment"].score) * 0.3
    tables["vle"] = tables["vle"].replace({"forumng": "Forum", "oucontent": "Skript"})
    tables["studentInfo"] = tables["studentInfo"].replace({"Pass": "C", "Fail": "C-", "Withdrawn": "dropped"})
    add_rows(tables, "studentVle", 500, id_student="tutor")
    add_rows(tables, "studentAssessment", 50, date_submitted="", score="", is_banked="")
    settings = TableSettings(
        activity_types={"skript": "oucontent"},
        assessment_types={"Selbsttest": "CMA"},
        outcomes={"C": "Pass", "C-": "Fail"},
    )
    validation = validate(tables, suites=old_suites, settings=settings, time_zone="Pacific/Auckland")
    assert validation.verdict == "accepted", validation.message()
    assert validation.dataset.version == clean.version
    assert [(finding.column, finding.count) for finding in validation.findings] == [("id_student", 500)]


def test_a_first_term_with_no_assessments_is_accepted(tables, validate, old_suites):
    tables = {name: rows for name, rows in tables.items() if "ssessment" not in name}
    tables = {name: rows[rows.code_presentation == "2024J"] for name, rows in tables.items()}
    cohort = validate(tables, suites=old_suites).dataset.cohort(NAME)
    assert (len(cohort.assessments), len(cohort.student_assessment), len(cohort.student_info)) == (0, 0, 60)


def test_ambiguous_scales_and_other_identifiers_are_refused_with_what_settles_them(tables, validate):
    work, clicks = tables["studentAssessment"], tables["studentVle"]
    work["score"] = (pd.to_numeric(work.score) / 5).astype(object)
    work.loc[:20, "score"] = "Merit"
    clicks.loc[in_cohort(clicks, NAME), "id_student"] = "u" + clicks.id_student
    blocks = " ".join(str(finding) for finding in validate(tables).findings if finding.level == "block")
    for words in (
        "the best is 20 out of 100",
        "max_score",
        "tables.letter_grades",
        "identifiers match no student",
    ):
        assert words in blocks


def test_one_report_names_the_faults_beside_a_missing_column(tables, validate):
    del tables["assessments"]["assessment_type"], tables["studentVle"]["id_site"]
    tables["assessments"].loc[0, "weight"] = "heavy"
    tables["studentAssessment"].loc[:30, "id_assessment"] = "nothing"
    validation = validate(tables, override="please")
    assert not validation.accepted
    assert {(finding.table, finding.column) for finding in validation.findings} == {
        ("assessments", "assessment_type"),
        ("assessments", "weight"),
        ("studentAssessment", "id_assessment"),
        ("studentVle", "id_site"),
    }


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_two_members_of_one_name_is_refused(tables, validate, tmp_path):
    clicks = tables.pop("studentVle")
    with zipfile.ZipFile(tmp_path / "drop.zip", "w") as archive:
        for name, rows in [*tables.items(), ("studentVle", clicks[::2]), ("studentVle", clicks[1::2])]:
            archive.writestr(f"{name}.csv", rows.to_csv(index=False))
    assert "two files named studentVle.csv" in validate(tmp_path / "drop.zip").message()
