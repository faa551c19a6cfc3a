from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from nesydrop.cli.main import app
from nesydrop.errors import NesyDropError
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate
from tests.tables.drops import AS_OF, DAY

SAME = {"students": 60, "presentations": 2, "activity": 0.6, "latest_start": date(2024, 10, 1)}


def test_the_seed_decides_the_university_and_the_format_does_not(clean, tmp_path):
    for seed in (0, 1):
        simulate(tmp_path / f"{seed}", **SAME, as_of=AS_OF, seed=seed, file_format="parquet")
        assert (read_drop(tmp_path / f"{seed}", tmp_path / "out").version == clean.version) == (seed == 0)


def test_a_later_night_only_adds_to_the_past(clean, tmp_path):
    simulate(tmp_path / "drop", **SAME, as_of=AS_OF + timedelta(days=300))
    later, now = read_drop(tmp_path / "drop", tmp_path / "out").cohort("AAA_2024J"), clean.cohort("AAA_2024J")
    assert later.student_vle.query("date <= @DAY").values.tolist() == now.student_vle.values.tolist()
    assert later.student_info.final_result.notna().all()
    assert set(now.student_info.final_result.dropna()) == {"Withdrawn"}
    assert (
        now.student_registration.date_unregistration.max()
        <= DAY
        >= now.student_assessment.date_submitted.max()
    )


def test_outcomes_follow_behaviour_with_noise_and_quirks(dataset):
    cohort = dataset.cohort("AAA_2023J")
    clicks = cohort.student_vle.groupby("id_student", observed=False).sum_click.sum().to_numpy()
    outcome = cohort.student_info.final_result
    assert clicks[outcome == "Pass"].mean() > 2 * clicks[outcome == "Withdrawn"].mean()
    assert clicks[outcome == "Fail"].max() > clicks[outcome == "Pass"].mean()
    assert (clicks == 0).any()
    assert cohort.student_assessment.is_banked.any()
    assert (cohort.other_enrolments.start_day == 0).any()


def test_the_command_writes_a_university_that_was_running_yesterday(tmp_path):
    assert CliRunner().invoke(app, ["simulate", str(tmp_path / "drop"), "--students", "1"]).exit_code == 0
    dataset, yesterday = read_drop(tmp_path / "drop", tmp_path / "out"), date.today() - timedelta(days=1)
    running = [course for course in dataset.courses if course.is_running(yesterday)]
    assert (len(running), len(dataset.courses)) == (2, 6)
    assert all(dataset.reaches(course.name, course.day_of(yesterday)) for course in running)


def test_it_replaces_its_own_files_and_nobody_elses(tmp_path):
    simulate(tmp_path / "own", students=2)
    simulate(tmp_path / "own", students=2, file_format="parquet")
    assert not list((tmp_path / "own").glob("*.csv"))
    (tmp_path / "courses.csv").write_text("real")
    with pytest.raises(NesyDropError, match=r"courses\.csv"):
        simulate(tmp_path, students=2)
    assert (tmp_path / "courses.csv").read_text() == "real"


def test_the_campus_has_what_oulad_lacks_and_is_accepted_on_every_night_around_its_break(tmp_path, validate):
    options = [
        "--campus",
        "--students",
        "60",
        "--presentations",
        "1",
        "--latest-start",
        "2024-10",
        "--as-of",
        str(AS_OF),
    ]
    assert CliRunner().invoke(app, ["simulate", str(tmp_path / "campus"), *options]).exit_code == 0
    validation = validate(tmp_path / "campus")
    assert validation.accepted, validation.message()
    dataset = validation.dataset
    cohort = dataset.cohort("BIO101_2024-10")
    assert cohort.course.closures == ((40, 48),)
    assert cohort.assessments.title.notna().all()
    spells = [dataset.cohort(course.name).student_registration for course in dataset.courses]
    assert any(rows.id_student.duplicated().any() for rows in spells)
    assert cohort.student_assessment.duplicated(["id_assessment", "id_student"]).any()
    assert cohort.student_deadline.excused.any() and cohort.student_deadline.date.notna().any()
    assert 55 < cohort.student_assessment.score.mean() < 85
    assert dataset.course("LAB101_2024-10").length == 41
    assert dataset.cohort("SKL101_2024-10").assessments.date.isna().all()
    for course in dataset.courses:
        assert [dataset.feed_fault(course.name, day) for day in range(course.day_of(AS_OF))] == [
            None
        ] * course.day_of(AS_OF)
