"""Checks of what the marks, deadlines and leaving dates say, beyond each row being possible."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from nesydrop.tables.course import Course
from nesydrop.tables.deadlines import suspect_assessments
from nesydrop.tables.validate.findings import Finding, Level, listed

FEWEST_MARKS = 10
LOWEST_BEST, HIGHEST_MEDIAN = 50, 110
"""Out of 100, the best of ten marks is above the first, and the middle one is not above the second."""
MARKED_WITHIN_DAYS = 42
UNDATED_SHARE = 0.25


def mark_scale(courses: list[Course], assessments: pd.DataFrame, attempts: pd.DataFrame) -> Iterator[Finding]:
    """Marks out of 20 lie within 0 to 100, and would put every student in need of score support."""
    marks = attempts[attempts.points > 0]
    stated = assessments.id_assessment[assessments.max_score.notna()]
    unstated = marks.points.mask(marks.id_assessment.isin(stated))
    work = unstated.groupby(marks.id_assessment)
    is_wrong = (work.transform("count") >= FEWEST_MARKS) & (work.transform("median") > HIGHEST_MEDIAN)
    for key in (marks.cohort, marks.id_assessment):
        groups = unstated.groupby(key)
        is_low = (groups.transform("count") >= FEWEST_MARKS) & (groups.transform("max") <= LOWEST_BEST)
        is_wrong |= is_low & unstated.notna()
    # The scale may also have changed partway through an assessment's marking.
    fractions = marks.points < 1
    is_wrong |= fractions & (fractions.groupby(marks.id_assessment).transform("sum") >= FEWEST_MARKS)
    if is_wrong.any():
        wrong = marks[is_wrong]
        scale = "on a 0-1 scale" if wrong.points.max() <= 1 else "on another scale"
        cohorts = listed([courses[cohort].name for cohort in wrong.cohort.unique()])
        title = (
            f"marks seem to be {scale} in {cohorts}: the best is {wrong.points.max():g} out of 100 "
            f"(assessments {listed(list(wrong.id_assessment.unique()))})"
        )
        remedy = (
            "Say what each is marked out of in the column max_score of assessments, even where it is 100."
        )
        yield Finding(Level.BLOCK, title, remedy, "studentAssessment", column="score", count=len(wrong))


def unmarked_cohorts(courses: list[Course], rows: dict[str, pd.DataFrame], as_of: date) -> Iterator[Finding]:
    """Any one mark may be blank, but not all of a cohort's."""
    today, work = np.array([course.day_of(as_of) for course in courses]), rows["studentAssessment"]
    marks = work[work.date_submitted <= today[work.cohort] - MARKED_WITHIN_DAYS].groupby("cohort").score
    if len(blank := marks.size()[(marks.count() == 0) & (marks.size() >= FEWEST_MARKS)]):
        title = f"no submission has a mark in {listed([courses[cohort].name for cohort in blank.index])}"
        remedy = "Check that the export fills this column."
        yield Finding(Level.WARN, title, remedy, "studentAssessment", column="score", count=int(blank.sum()))


def unowed_work(courses: list[Course], rows: dict[str, pd.DataFrame], as_of: date) -> Iterator[Finding]:
    """The assessments of running cohorts that nobody counts as having missed."""
    work = rows["assessments"].astype({"id_assessment": "str", "title": "str", "optional": bool})
    attempts = rows["studentAssessment"].astype({"id_assessment": "str", "id_student": "str"})
    spells = rows["studentRegistration"].astype({"id_student": "str"})
    students = spells.drop_duplicates(["cohort", "id_student"], keep="last")
    names = {
        item: f"{item if pd.isna(title) else title} of {courses[at].name}"
        for item, title, at in work[["id_assessment", "title", "cohort"]].itertuples(index=False)
    }
    running = [at for at, course in enumerate(courses) if course.is_running(as_of)]
    suspect = []
    for at in running:
        due, enrolled, handed_in = (
            part.iloc[slice(*part.cohort.searchsorted([at, at + 1]))] for part in (work, students, attempts)
        )
        reasons = suspect_assessments(courses[at], due, enrolled, handed_in, courses[at].day_of(as_of))
        suspect += [f"{names[item]} ({reason})" for item, reason in reasons.items()]
    if suspect:
        remedy = "Correct each one's date, mark it optional, or check that its submissions are exported."
        title = f"nobody counts as having missed {listed(suspect, 3)}"
        yield Finding(Level.WARN, title, remedy, "assessments", items=tuple(suspect))
    if optional := [names[item] for item in work.id_assessment[work.optional & work.cohort.isin(running)]]:
        title = f"optional work is never missed: {listed(optional, 3)}"
        yield Finding(
            Level.NOTE, title, "Nothing to do if that is meant.", "assessments", items=tuple(optional)
        )


def undated_withdrawals(courses: list[Course], rows: dict[str, pd.DataFrame]) -> Iterator[Finding]:
    """A few are usual: OULAD has 93 among 10,156."""
    key, students = ["cohort", "id_student"], rows["studentInfo"]
    latest = rows["studentRegistration"].drop_duplicates(key, keep="last")
    withdrawn = students.loc[students.final_result == "Withdrawn", key].merge(latest, "left", key)
    undated = withdrawn.date_unregistration.isna().groupby(withdrawn.cohort)
    if len(counts := undated.sum()[undated.mean() > UNDATED_SHARE]):
        title = (
            f"withdrawn students have no leaving date in {listed([courses[at].name for at in counts.index])}"
        )
        remedy = (
            "None of them is raised, but in past weeks they count as enrolled. Export the day that each left."
        )
        yield Finding(
            Level.WARN, title, remedy, "studentRegistration", None, "date_unregistration", int(counts.sum())
        )
