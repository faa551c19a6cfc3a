from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nesydrop.evaluation.backtest.monotonicity import risk_rises, share_raised
from nesydrop.model.scoring import score_cohort


def test_handing_in_agrees_with_a_full_run(scores, dataset):
    tables, work = dataset.cohort("AAA_2024J"), scores.measures.coursework
    rises = risk_rises(scores)
    assert (rises.hand_in_missing_work.notna() == work.missed.any(axis=1)).all()
    assert rises.become_active.median() < 0

    row = np.flatnonzero(work.missed.any(axis=1) & ~np.isnan(work.score).all(axis=1))[0]
    student, missed = rises.index[row], scores.snapshot.assessments.id_assessment[work.missed[row]]
    new = {"id_student": student, "id_assessment": missed, "date_submitted": 70, "is_banked": False}
    new = pd.DataFrame(new).assign(score=np.nanmean(work.score[row]))
    edited = replace(tables, student_assessment=pd.concat([tables.student_assessment, new]))
    expected = score_cohort(scores.model, edited, 70).risk[row] - scores.risk[row]
    assert rises.hand_in_missing_work.iloc[row] == pytest.approx(expected, abs=0.005)


def test_shares_count_rises_of_more_than_a_hundredth():
    shares = share_raised(pd.DataFrame({"deed": [0.02, 0.005, np.nan, np.nan]}))
    assert shares.loc["deed"].tolist() == [0.25, 0.5]
