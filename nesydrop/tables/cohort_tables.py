"""One cohort's validated rows."""

from dataclasses import dataclass

import pandas as pd

from nesydrop.tables.course import Course


@dataclass(frozen=True)
class CohortTables:
    """One cohort's rows of each table, under OULAD's column names, without the two cohort columns.

    Keys are unique and every reference resolves. Identifiers are text (categorical in `student_vle`).
    Days are relative to `course.start`. A number that can be missing is a float with NaN, and text that can
    be missing is NaN too. A column that the drop lacked is present and wholly missing.
    """

    course: Course
    assessments: pd.DataFrame
    """id_assessment, assessment_type (TMA, CMA, Exam or an institution's own), date, weight"""
    vle: pd.DataFrame
    """id_site, activity_type, week_from, week_to"""
    student_info: pd.DataFrame
    """id_student, gender, region, highest_education, imd_band, age_band, num_of_prev_attempts,
    studied_credits, disability, final_result; categories are spelled as in OULAD, but `10-20%`"""
    student_registration: pd.DataFrame
    """id_student, date_registration, date_unregistration; one row for each row of `student_info`"""
    student_assessment: pd.DataFrame
    """id_assessment, id_student, date_submitted, is_banked (bool), score, date_marked"""
    student_vle: pd.DataFrame
    """id_student, id_site, date, sum_click; one row for each student, resource and day"""
    other_enrolments: pd.DataFrame
    """These students' enrolments in other cohorts, with every day counted from this cohort's start:
    id_student, code_module, start_day, end_day, date_registration, date_unregistration, final_result"""
