"""The whole life of one simulated cohort. Nothing here depends on the as-of date."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nesydrop.tables.course import Course

FIRST_DAY = -14
STANDING_RESOURCES = ("homepage", "forumng", "forumng", "glossary")
WEEKLY_RESOURCES = ("oucontent", "resource", "subpage", "quiz", "url", "oucontent", "resource")
DEMOGRAPHICS = {
    "gender": ("F", "M"),
    "region": ("London Region", "Scotland", "South Region", "Wales"),
    "highest_education": ("A Level or Equivalent", "HE Qualification", "Lower Than A Level"),
    "imd_band": ("0-10%", "10-20", *(f"{low}-{low + 10}%" for low in range(20, 100, 10)), None),
    "age_band": ("0-35", "0-35", "0-35", "0-35", "35-55", "35-55", "55<="),
    "disability": ("N",) * 9 + ("Y",),
}


def draw_people(rng: np.random.Generator, first_id: int, count: int) -> pd.DataFrame:
    """New people, with the two hidden traits that drive everything they do."""
    diligence = rng.normal(size=count)
    return pd.DataFrame(
        {
            "id_student": first_id + np.arange(count),
            **{name: rng.choice(np.array(values, object), count) for name, values in DEMOGRAPHICS.items()},
            "num_of_prev_attempts": 0,
            "diligence": diligence,
            "ability": 0.3 * diligence + 0.95 * rng.normal(size=count),
        }
    )


class SimulatedCohort:
    """Students fade, leave, or work and fail. Outcomes follow from marks and the exam, with noise."""

    def __init__(
        self, rng: np.random.Generator, course: Course, number: int, people: pd.DataFrame, resources: int
    ) -> None:
        self._rng, self._course = rng, course
        count = len(people)
        self._diligence = people.diligence.to_numpy() + 0.4 * rng.normal(size=count)
        self._ability = people.ability.to_numpy()
        fades = rng.random(count) < expit(-0.8 - 1.1 * self._diligence - 0.5 * self._ability)
        self._fade_day = np.where(fades, rng.uniform(-25, 0.85 * course.length, count), np.inf)
        leaving = np.round(self._fade_day + rng.uniform(0, 50, count))
        self._left = np.where((rng.random(count) < 0.6) & (leaving < course.length), leaving, np.nan)
        joined = np.where(rng.random(count) < 0.02, rng.integers(1, 20, count), -rng.integers(26, 150, count))
        self._joined = np.fmin(joined, self._left - 1)

        self.registration = pd.DataFrame(
            {
                "id_student": people.id_student.to_numpy(),
                "date_registration": np.where(rng.random(count) < 0.005, np.nan, self._joined),
                "date_unregistration": self._left,
            }
        )
        self.vle = self._resources(number, resources)
        self.assessments = self._assessments(number)
        self.submissions, coursework = self._submissions(people.num_of_prev_attempts.to_numpy() > 0)
        grade = 0.6 * coursework + 0.4 * (62 + 15 * self._ability + rng.normal(0, 14, count))
        outcome = np.select(
            [~np.isnan(self._left), (grade < 48) | (fades & (rng.random(count) < 0.8)), grade > 78],
            ["Withdrawn", "Fail", "Distinction"],
            "Pass",
        )
        self.people = people.assign(
            studied_credits=rng.choice([30, 60, 60, 120], count), final_result=outcome
        )

    def clicks(self, students: slice, activity: float) -> pd.DataFrame:
        """These students' click rows. As in OULAD, a student, resource and day can have several."""
        rng, length = self._rng, self._course.length
        days = np.arange(FIRST_DAY, length + 1)
        keenness = expit(-0.5 + 0.8 * self._diligence[students, None])
        faded = np.exp(-np.maximum(days - self._fade_day[students, None], 0) / 12)
        chance = activity * keenness * faded * self._rhythm(days) * (rng.random(keenness.shape) > 0.02)
        present = (days >= self._joined[students, None]) & ~(days > self._left[students, None] + 3)
        student, day = np.nonzero(present & (rng.random(chance.shape) < chance))
        visits = 1 + rng.poisson(2 + 3 * keenness[student, 0])
        student, day = np.repeat(student, visits), np.repeat(days[day], visits)

        standing = min(len(STANDING_RESOURCES), len(self.vle))
        place = np.clip((day + rng.normal(-3, 9, len(day))) / length, 0, 0.999)
        weekly = np.minimum(standing + (place * (len(self.vle) - standing)).astype(int), len(self.vle) - 1)
        site = np.where(rng.random(len(day)) < 0.45, rng.integers(0, standing, len(day)), weekly)
        shuns_forums = (self._diligence[students] + rng.normal(size=len(keenness)) < -1)[student]
        site[shuns_forums & (self.vle.activity_type.to_numpy() == "forumng")[site]] = 0
        return pd.DataFrame(
            {
                "id_student": self.registration.id_student.to_numpy()[students][student],
                "id_site": self.vle.id_site.to_numpy()[site],
                "date": day,
                "sum_click": rng.geometric(0.25, len(day)),
            }
        )

    def _rhythm(self, days: np.ndarray) -> np.ndarray:
        """Quieter before the start, on Saturdays and over Christmas; busier before a deadline."""
        dates = pd.Timestamp(self._course.start) + pd.to_timedelta(days, unit="D")
        holiday = ((dates.month == 12) & (dates.day >= 22)) | (dates.day_of_year <= 2)
        until_due = self.assessments.date.dropna().to_numpy() - days[:, None]
        rush = ((until_due >= 0) & (until_due < 4)).any(axis=1)
        return np.prod([1 - 0.6 * (days < 0), 1 - 0.25 * (dates.day_of_week == 5), 1 - 0.5 * holiday], 0) * (
            1 + 0.3 * rush
        )

    def _resources(self, number: int, count: int) -> pd.DataFrame:
        place = np.arange(count)
        types = np.concatenate([STANDING_RESOURCES, np.resize(WEEKLY_RESOURCES, count)])[:count]
        week = np.where(place % 6 == 5, place * self._course.length // (7 * count), np.nan)
        ids = (number + 1) * 10 ** len(str(count)) + place
        return pd.DataFrame({"id_site": ids, "activity_type": types, "week_from": week, "week_to": week})

    def _assessments(self, number: int) -> pd.DataFrame:
        tutor_marked = np.linspace(self._rng.integers(17, 27), self._course.length - 30, 5).round()
        return pd.DataFrame(
            {
                "id_assessment": 1000 + 10 * number + np.arange(9),
                "assessment_type": ["TMA"] * 5 + ["CMA"] * 3 + ["Exam"],
                "date": [*tutor_marked, *(tutor_marked[:3] + 20), np.nan],
                "weight": [12.5, 17.5, 20, 25, 25, 0, 0, 0, 100],
            }
        )

    def _submissions(self, repeating: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The rows of studentAssessment, and each student's weighted coursework mark."""
        rng, work = self._rng, self.assessments.dropna()
        due, shape = work.date.to_numpy(), (len(repeating), len(work))
        faded = np.clip((due - self._fade_day[:, None]) / 25, 0, 1)
        day = np.round(due + rng.normal(-1 - 0.7 * self._diligence[:, None], 2, shape))
        handed_in = rng.random(shape) < expit(3 + self._diligence[:, None]) * (1 - 0.95 * faded)
        handed_in &= ~(day > self._left[:, None]) & (day >= self._joined[:, None])
        banked = np.zeros(shape, bool)
        banked[:, 0] = repeating & (rng.random(len(repeating)) < 0.3) & (self._joined < 0)
        handed_in |= banked
        mean = 70 + 13 * self._ability[:, None] + 2 * self._diligence[:, None] - 15 * faded
        mark = np.clip(rng.normal(mean, 10).round(), 0, 100)
        student, piece = np.nonzero(handed_in)
        rows = pd.DataFrame(
            {
                "id_assessment": work.id_assessment.to_numpy()[piece],
                "id_student": self.registration.id_student.to_numpy()[student],
                "date_submitted": np.where(banked, -1, day)[handed_in],
                "is_banked": banked[handed_in].astype(int),
                "score": np.where(rng.random(len(student)) < 0.002, np.nan, mark[handed_in]),
            }
        )
        return rows, np.average(mark * handed_in, axis=1, weights=work.weight)
