from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nesydrop.cohorts.edits import joined
from nesydrop.explain.plans.effort import ExtraActivity
from nesydrop.explain.plans.plan import Effort

EFFORTS = st.builds(Effort, *(st.integers(0, most) for most in (14, 300, 30, 14, 60)))


@pytest.fixture(scope="module")
def recent(scores):
    return scores.snapshot.clicks.take(scores.snapshot.clicks.day > 56)


@pytest.fixture(scope="module")
def activity(scores, recent):
    return ExtraActivity(scores.measures, recent, scores.measures.size, 14)


@given(aim=EFFORTS)
def test_topping_up_never_passes_the_aim(scores, recent, activity, aim):
    own = activity.pace(recent, scores.measures.size)
    extra = activity.clicks(own, aim)
    after = activity.pace(joined(recent, extra), own.students).efforts
    assert (extra.count > 0).all()
    assert (after <= np.maximum(own.efforts, astuple(aim))).all()


def test_an_idle_student_reaches_the_aim_on_evenly_spread_days(recent, activity):
    aim = Effort(4, 50, 6, 2, 7)
    extra = activity.clicks(activity.pace(recent.take(np.arange(0)), 1), aim)
    assert Effort(*activity.pace(extra, 1).efforts[0]) == aim
    assert np.unique(extra.day).tolist() == [59, 63, 66, 70]
