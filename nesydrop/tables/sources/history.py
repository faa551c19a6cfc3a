"""Tonight's rows from a source, completed from the last drop with what the source has since deleted.

Learning systems delete those who leave, old courses and old logs. All values are text, and dates are ISO.
"""

from datetime import date

import pandas as pd

from nesydrop.tables.schema import COHORT

Tables = dict[str, pd.DataFrame]
ENROLMENT = [*COHORT, "id_student"]
RESOURCE = [*COHORT, "id_site"]
WORK = ["id_assessment", "id_student"]
JOINED, LEFT = "date_registration", "date_unregistration"
_NEVER = "9999-12-31"


def with_history(new: Tables, old: Tables, as_of: date) -> Tables:
    """`old` is empty at first. Rows of anyone who is not a student are dropped."""

    def kept(
        table: str, key: list[str], among: pd.DataFrame | None = None, by: list[str] = COHORT
    ) -> pd.DataFrame:
        """The table with its old rows whose `key` has gone, if they are `among` these."""
        rows = old.get(table, new[table].iloc[:0])
        gone = rows[~is_in(rows, new[table], key)]
        return pd.concat(
            [new[table], gone if among is None else gone[is_in(gone, among, by)]], ignore_index=True
        )

    courses, students = kept("courses", COHORT), kept("studentInfo", ENROLMENT)
    archived = courses[~is_in(courses, new["courses"], COHORT)]
    assessments = kept("assessments", ["id_assessment"], archived)
    tables = new | {"courses": courses, "assessments": assessments, "vle": kept("vle", RESOURCE)}

    spells = _spells(new["studentRegistration"], old.get("studentRegistration"), archived, as_of)
    spells = spells[is_in(spells, students, ENROLMENT)]
    # A source may go on listing a leaver whose group, and so whose shared work and deadlines, it has deleted.
    has_ended = _lookup(students, spells, ENROLMENT, LEFT).notna()
    departed = students[has_ended | ~is_in(students, new["studentInfo"], ENROLMENT)]
    cohorts = assessments.drop_duplicates("id_assessment")[["id_assessment", *COHORT]]
    for table in {"studentAssessment", "studentDeadline"} & set(new):
        rows = kept(table, WORK, departed.merge(cohorts, on=COHORT), WORK)
        tables[table] = rows[is_in(rows, students[ENROLMENT].merge(cohorts, on=COHORT), WORK)]

    # A clean-up after the course is no withdrawal.
    spells[LEFT] = spells[LEFT].where(spells[LEFT] < _lookup(spells, course_days(courses), COHORT, "end"))
    if "studentInfo" in old:
        known = _lookup(students, old["studentInfo"], ENROLMENT, "final_result")
        students["final_result"] = students.final_result.fillna(known.mask(known == "Withdrawn"))
    has_left = _lookup(students, spells, ENROLMENT, LEFT).notna()
    students["final_result"] = students.final_result.mask(
        has_left & (students.final_result.isna() | (students.final_result == "Fail")), "Withdrawn"
    )
    return tables | {"studentInfo": students, "studentRegistration": spells}


def with_outcomes(tables: Tables, outcomes: pd.DataFrame) -> Tables:
    """A records system's results and leaving dates, in place of the source's for the enrolments it names."""
    students, spells = tables["studentInfo"], tables["studentRegistration"]
    results = _lookup(students, outcomes, ENROLMENT, "final_result")
    left = _lookup(spells, outcomes, ENROLMENT, LEFT).mask(spells.duplicated(ENROLMENT, keep="last"))
    return tables | {
        "studentInfo": students.assign(
            final_result=students.final_result.mask(is_in(students, outcomes, ENROLMENT), results)
        ),
        "studentRegistration": spells.assign(**{LEFT: left.fillna(spells[LEFT])}),
    }


def course_days(courses: pd.DataFrame) -> pd.DataFrame:
    """Each cohort's `start` and `end`."""
    return courses[COHORT].assign(start=courses.start_date.str[:10], end=courses.end_date.str[:10])


def is_in(rows: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> pd.Series:
    found = rows[key].merge(others[key].drop_duplicates(), "left", indicator=True)
    return (found._merge == "both").set_axis(rows.index)


def _lookup(rows: pd.DataFrame, others: pd.DataFrame, key: list[str], column: str) -> pd.Series:
    """For each row, the column of the last of `others` with its key."""
    last = others[[*key, column]].drop_duplicates(key, keep="last")
    return rows[key].merge(last, "left")[column].set_axis(rows.index)


def _spells(new: pd.DataFrame, old: pd.DataFrame | None, archived: pd.DataFrame, as_of: date) -> pd.DataFrame:
    """Each student's spells in order. Enrolments that touch, by several methods or sections, are one."""
    spells = new[ENROLMENT].assign(**{name: new[name].str[:10] for name in (JOINED, LEFT)})
    if old is not None:
        spells[JOINED] = spells[JOINED].fillna(_lookup(spells, old, ENROLMENT, JOINED))
        earliest = spells.assign(**{JOINED: spells[JOINED].fillna("")}).sort_values(JOINED, ascending=False)
        starts = _lookup(old, earliest, ENROLMENT, JOINED)
        # Whoever has gone from the source left by tonight, unless their whole course is hidden or deleted.
        has_gone = starts.isna() & old[LEFT].isna() & ~is_in(old, archived, COHORT)
        earlier = old.assign(**{LEFT: old[LEFT].mask(has_gone, as_of.isoformat())})
        spells = pd.concat([spells, earlier[starts.isna() | (old[LEFT] <= starts)]], ignore_index=True)
    spells = spells.fillna({JOINED: "", LEFT: _NEVER}).sort_values([*ENROLMENT, JOINED], ignore_index=True)
    order = pd.Index(sorted({*spells[JOINED], *spells[LEFT]}))
    person = spells.groupby(ENROLMENT).ngroup()
    reach = pd.Series(order.get_indexer(spells[LEFT])).groupby(person).cummax()
    opens = ~(order.get_indexer(spells[JOINED]) <= reach.groupby(person).shift())
    merged = spells[opens].assign(**{LEFT: order[reach.groupby(opens.cumsum()).max()]})
    return merged.replace({JOINED: {"": None}, LEFT: {_NEVER: None}}).reset_index(drop=True)
