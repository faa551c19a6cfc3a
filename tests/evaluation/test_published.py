from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from nesydrop.evaluation.fairness import ATTRIBUTES
from nesydrop.evaluation.monitoring.published import check_published, summarise_published
from nesydrop.settings import MonitorSettings
from nesydrop.tables.course import Course


@pytest.fixture(scope="module")
def published():
    """Ten cohorts of 40, whose risks run the wrong way."""
    random, cohorts = np.random.default_rng(0), {}
    for number in range(10):
        course, risk = Course(f"M{number}", "2024J", date(2024, 10, 1), 41), random.random(40)
        rows = pd.DataFrame({"id_student": [f"{number}-{n}" for n in range(40)], "risk": risk, "day": 14})
        cohorts[course] = rows.assign(
            code_module=course.module,
            code_presentation=course.presentation,
            at_risk=risk >= 0.5,
            dropout=(random.random(40) > risk).astype(float),
            **dict.fromkeys(ATTRIBUTES),
        )
    return cohorts


def test_cohorts_too_small_to_judge_alone_are_judged_together(published):
    (pooled,) = check_published(None, None, published, MonitorSettings())
    rows = pd.concat(published.values())
    assert (pooled.cohort, pooled.people) == ("The smaller cohorts of 2024J", 400)
    assert pooled.figures["auc"].value == pytest.approx(roc_auc_score(rows.dropout, rows.risk))
    assert set(pooled.shortfalls) == {"auc", "calibration"}


def test_the_summary_counts_who_was_flagged_and_who_was_missed(published):
    rows, flags = pd.concat(published.values()), summarise_published(published).flags
    both = (rows.at_risk & (rows.dropout == 1)).sum()
    assert (flags.precision, flags.missed) == pytest.approx(
        (both / rows.at_risk.sum(), 1 - both / rows.dropout.sum())
    )


def test_one_small_cohort_gives_no_figures(published):
    one = dict(list(published.items())[:1])
    assert summarise_published(one) is None
    assert check_published(None, None, one, MonitorSettings())[0].figures is None
