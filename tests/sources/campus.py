"""The simulated campus, cut down to what a learning system knows."""

from datetime import date
from functools import cache
from zoneinfo import ZoneInfo

import pandas as pd

from nesydrop.tables.campus import simulate_campus

AS_OF = date(2025, 12, 10)
ZONE = ZoneInfo("Pacific/Auckland")
"""Half a day from UTC, so that any moment read in the wrong zone falls on the wrong day."""
COHORT = ["code_module", "code_presentation"]
SCALE = "FDCBA"


def campus_tables(folder):
    simulate_campus(
        folder,
        students=30,
        presentations=2,
        resources=20,
        activity=0.35,
        as_of=AS_OF,
        latest_start=date(2025, 10, 1),
    )
    t = {path.stem: pd.read_csv(path, dtype={"code_presentation": str}) for path in folder.glob("*.csv")}
    spells = t["studentRegistration"].merge(t["courses"])
    never_began = spells.id_student[spells.date_unregistration < spells.start_date]
    t |= {name: rows[~rows.id_student.isin(never_began)] for name, rows in t.items() if "id_student" in rows}
    t["studentInfo"] = t["studentInfo"][[*COHORT, "id_student", "final_result"]]
    t["studentRegistration"] = t["studentRegistration"].fillna({"date_registration": "2024-01-08"})
    work = t["assessments"]
    work.loc[work.title == "Essay", "max_score"] = len(SCALE) - 1
    work["cutoff"] = work.cutoff.mask(work.assessment_type == "quiz", work.date)

    marks = t["studentAssessment"]
    excused = marks.loc[marks.score == "EX", ["id_assessment", "id_student"]].assign(excused=True)
    marks = marks[marks.date_submitted.notna() | marks.date_marked.notna()]
    t["studentAssessment"] = marks.assign(
        score=marks.score.replace({letter: str(rank) for rank, letter in enumerate(SCALE)}).astype(float)
    ).sort_values("date_submitted")
    leavers = t["studentInfo"].id_student[t["studentInfo"].final_result == "Withdrawn"]
    deadlines = pd.concat([t["studentDeadline"], excused], ignore_index=True)
    t["studentDeadline"] = deadlines[~deadlines.id_student.isin(leavers)]
    t["studentVle"] = (
        t["studentVle"].groupby([*COHORT, "id_student", "id_site", "date"], as_index=False).sum()
    )
    return t


def write_drop(tables, folder):
    folder.mkdir()
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder


@cache
def moment(text, hours=9):
    """A local date or time of the drop's. A deadline is 24 hours into its day."""
    if pd.isna(text):
        return None
    local = pd.Timestamp(text) + pd.Timedelta(hours=hours if len(text) == 10 else 0)
    return local.to_pydatetime().replace(tzinfo=ZONE)


def with_course(tables, name):
    """A table's rows, each with its `course` number and that course's `end_date`."""
    courses = tables["courses"].assign(course=tables["courses"].index + 2)
    rows = tables[name]
    if "code_module" not in rows:
        rows = rows.merge(tables["assessments"], on="id_assessment", suffixes=("", "_of_work"))
    return list((rows.merge(courses, on=COHORT) if name != "courses" else courses).itertuples())
