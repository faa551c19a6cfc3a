"""Students' risks in earlier weeks, from a record that each night adds its own to."""

from io import BytesIO

import numpy as np
import pandas as pd

from nesydrop.cohorts.snapshot import Timeline, cut
from nesydrop.model.scoring import Scores, score_snapshot
from nesydrop.pipeline.exports import TRENDS
from nesydrop.services.store import Store
from nesydrop.tables.course import Course

DAYS_BACK = (42, 28, 14, 7)
WEEK = 7

RisksByDay = dict[int, pd.Series]


def earlier_risks(scores: Scores, timeline: Timeline, known: RisksByDay) -> RisksByDay:
    """For each of DAYS_BACK, the last day `known` in the week up to it. Failing that, the day is scored."""
    earlier = {}
    for day in (scores.snapshot.day - back for back in DAYS_BACK if back <= scores.snapshot.day):
        if near := known.keys() & range(day - WEEK + 1, day + 1):
            earlier[max(near)] = known[max(near)]
        elif len((snapshot := cut(timeline, day)).students):
            earlier[day] = risks_by_student(score_snapshot(scores.model, snapshot))
    return earlier


def risks_by_student(scores: Scores) -> pd.Series:
    return pd.Series(scores.risk, scores.snapshot.students.id_student)


def stored_risks(store: Store, course: Course, model: str) -> RisksByDay:
    """Only those of the model with this checksum, so that a new champion is no change in students."""
    content = store.read(f"{TRENDS}/{course.slug}.npz")
    if not content or (record := dict(np.load(BytesIO(content))))["model"] != model:
        return {}
    students = pd.Index(np.strings.decode(record["students"]), dtype="str")
    rows = zip(record["days"].tolist(), record["risks"], ~np.isnan(record["risks"]), strict=True)
    return {day: pd.Series(risks[enrolled], students[enrolled]) for day, risks, enrolled in rows}


def store_risks(store: Store, course: Course, model: str, risks: RisksByDay) -> None:
    first = max(risks) - max(DAYS_BACK) - WEEK
    table = pd.DataFrame({day: risks[day] for day in sorted(risks) if day > first})
    np.savez(
        content := BytesIO(),
        model=model,
        students=np.strings.encode(table.index.to_numpy(str)),
        days=table.columns.to_numpy(int),
        risks=table.to_numpy().T,
    )
    store.write(f"{TRENDS}/{course.slug}.npz", content.getvalue())
