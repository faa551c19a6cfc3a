"""The real OULAD, quirks and all."""

from datetime import date, timedelta

import pandas as pd

from nesydrop.tables.validate import coursework, plausibility
from tests.tables.drops import SMALL


def test_the_uci_release_passes_and_gives_the_same_version(oulad, oulad_dataset, validate, tmp_path):
    """The releases differ only in writing `?` for a blank, and studentVle has no blanks."""
    (drop := tmp_path / "uci").mkdir()
    for name in SMALL:
        (path,) = oulad.rglob(f"{name}.*")
        rows = (
            pd.read_parquet(path, dtype_backend="pyarrow")
            if path.suffix == ".parquet"
            else pd.read_csv(path, dtype=str)
        )
        rows.to_csv(drop / f"{name}.csv", index=False, na_rep="?")
    (clicks,) = oulad.rglob("studentVle.*")
    (drop / clicks.name).symlink_to(clicks.resolve())
    validation = validate(drop, as_of=date(2014, 11, 26))
    assert validation.findings == ()
    assert validation.dataset.version == oulad_dataset.version
    assert validation.rows["studentVle"] == 10_655_280


def test_every_quirk_survives_reading(oulad_dataset):
    cohorts = [oulad_dataset.cohort(course.name) for course in oulad_dataset.courses]
    students = pd.concat(oulad_dataset.students(course.name) for course in oulad_dataset.courses)
    work = pd.concat(cohort.student_assessment for cohort in cohorts)
    assessments = pd.concat(cohort.assessments for cohort in cohorts)
    withdrawn = students[students.final_result == "Withdrawn"]

    assert (len(students), students.id_student.nunique()) == (32_593, 28_785)
    assert sum(len(cohort.student_vle) for cohort in cohorts) == 8_459_320
    assert sum(int(cohort.student_vle.sum_click.sum()) for cohort in cohorts) == 39_605_099
    assert len(students) - sum(cohort.student_vle.id_student.nunique() for cohort in cohorts) == 3_365
    assert min(cohort.student_vle.date.min() for cohort in cohorts) == -25
    assert (work.date_submitted.min(), work.date_submitted.max()) == (-11, 608)
    assert ((withdrawn.date_unregistration <= 0).sum(), withdrawn.date_unregistration.isna().sum()) == (
        3_089,
        93,
    )
    assert students.date_registration.isna().sum() == 45
    assert (work.is_banked.sum(), work.score.isna().sum()) == (1_909, 173)
    assert assessments.date.isna().sum() == 11
    assert (assessments.query("assessment_type == 'CMA'").weight == 0).sum() == 46
    assert ((students.imd_band == "10-20%").sum(), students.imd_band.isna().sum()) == (3_516, 1_111)
    assert sum(cohort.vle.week_from.isna().sum() for cohort in cohorts) == 5_243


def test_no_night_of_2014j_is_held_back_or_flagged(oulad_dataset):
    courses = [course for course in oulad_dataset.courses if course.presentation == "2014J"]
    work = pd.concat(
        (oulad_dataset.submissions(course.name).assign(cohort=at) for at, course in enumerate(courses)),
        ignore_index=True,
    ).eval("points = score")
    unstated = pd.DataFrame(columns=["id_assessment", "max_score"])
    for day in range(270):
        night = date(2014, 10, 1) + timedelta(days=day)
        held = plausibility.held_back(oulad_dataset, night)
        assert not list(plausibility.feed_findings(oulad_dataset, night, held)), night
        assert not list(coursework.mark_scale(courses, unstated, work[work.date_submitted <= day])), night


def test_no_night_of_2013j_is_held_for_a_partial_loss(oulad_dataset):
    nights = [date(2013, 10, 1) + timedelta(days=day) for day in range(270)]
    reasons = [why for night in nights for why in plausibility.held_back(oulad_dataset, night).values()]
    assert [why for why in reasons if "regular students" in why or "at all" in why] == []


def test_the_real_two_day_outage_of_2014b_is_caught(oulad_dataset):
    held = [len(plausibility.held_back(oulad_dataset, date(2014, 9, day))) for day in (6, 7, 8, 9)]
    assert held == [0, 5, 5, 0]
