"""Features of resource and assessment nodes (the paper's section 3.3.1), each roughly from 0 to 1."""

import numpy as np

from nesydrop.cohorts.activity import ACTIVITY_GROUPS, popularity
from nesydrop.cohorts.measures import Measures
from nesydrop.cohorts.timeline import COMPUTER_MARKED, EXAM

RESOURCE_WIDTH = len(ACTIVITY_GROUPS) + 5
ASSESSMENT_WIDTH = 7


def resource_matrix(measures: Measures) -> np.ndarray:
    """Activity type (one-hot), weeks of use, log click volume, and share of students, ever and lately."""
    activity, snapshot = measures.activity, measures.snapshot
    weeks = snapshot.resources[["week_from", "week_to"]].to_numpy(float)
    columns = [
        np.eye(len(ACTIVITY_GROUPS))[activity.group],
        np.clip(np.nan_to_num(weeks * 7 / snapshot.course.length), 0, 1),
        np.log1p(activity.by_resource.sum(axis=0, dtype=float) / max(measures.size, 1)) / 5,
        popularity(activity.by_resource),
        popularity(activity.recently_by_resource),
    ]
    return np.column_stack(columns).astype(np.float32)


def assessment_matrix(measures: Measures) -> np.ndarray:
    """Type, weight, the cohort's mean mark, the deadline in the course and from today, share handed in."""
    work, snapshot = measures.coursework, measures.snapshot
    deadline = np.nan_to_num(snapshot.assessments.date.to_numpy(float), nan=snapshot.course.length)
    columns = [
        work.kind == COMPUTER_MARKED,
        work.kind == EXAM,
        work.weight,
        np.nan_to_num(work.mean_mark / 100),
        deadline / snapshot.course.length,
        np.tanh((snapshot.day - deadline) / 56),
        work.handed_in_share,
    ]
    return np.column_stack(columns).astype(np.float32)
