import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from nesydrop.errors import NesyDropError
from nesydrop.evaluation.metrics import (
    accuracy_by_day,
    auc,
    auc_statistic,
    by_name,
    calibration_error,
    changes_by_day,
    sample_figures,
)


def mean_auc(rows):
    return by_name(sample_figures(rows)[-1])["auc"]


def test_weighted_auc_with_ties_equals_scikit_learns():
    random = np.random.default_rng(0)
    outcome, risk = random.integers(0, 2, 300), random.integers(0, 8, 300) / 8
    weights = random.poisson(1, (300, 4)).astype(float)
    expected = [roc_auc_score(outcome, risk, sample_weight=column) for column in weights.T]
    assert auc_statistic(outcome, risk)(weights) == pytest.approx(expected)


def test_auc_of_one_outcome_is_undefined():
    assert np.isnan(auc([1, 1], [0.2, 0.4]))


def test_calibration_error_weighs_bins_by_their_students():
    # Bin 1 holds three students with a mean risk of 0.15 and a rate of 1/3. A risk of 1 is in the top bin.
    expected = 0.75 * (1 / 3 - 0.15) + 0.25 * 1
    assert calibration_error([0, 1, 0, 0], [0.12, 0.15, 0.18, 1]) == pytest.approx(expected)


def test_figures_by_day_equal_the_obvious_ones(make_rows):
    rows = make_rows(days=(14,))
    cohorts = [cohort for _, cohort in rows.groupby("code_module")]
    contacted = np.concatenate([c.nlargest(len(c) // 10, "risk").dropout for c in cohorts])
    figures = accuracy_by_day(rows.sample(frac=1, random_state=0)).loc[14]
    assert figures.auc == pytest.approx(roc_auc_score(rows.dropout, rows.risk))
    assert figures.auc_within_cohort == pytest.approx(
        np.mean([roc_auc_score(c.dropout, c.risk) for c in cohorts])
    )
    assert figures.precision == pytest.approx(contacted.mean())
    assert figures.brier == pytest.approx(brier_score_loss(rows.dropout, rows.risk))


def test_a_blank_outcome_is_left_out_and_none_at_all_is_refused(make_rows):
    rows = make_rows(people=100, days=(14,))
    rows.loc[:9, "dropout"] = np.nan
    assert accuracy_by_day(rows).students.tolist() == [90, 90]
    with pytest.raises(NesyDropError, match="known outcome"):
        accuracy_by_day(rows.assign(dropout=np.nan))


def test_the_standard_error_matches_the_spread_of_fresh_samples(make_rows):
    fresh = [make_rows(people=500, days=(14,), seed=seed) for seed in range(100)]
    spread = np.std([roc_auc_score(rows.dropout, rows.risk) for rows in fresh])
    assert mean_auc(fresh[0]).error == pytest.approx(spread, rel=0.25)


def test_scoring_the_same_people_on_more_days_does_not_narrow_the_interval(make_rows):
    once, often = (mean_auc(make_rows(days=days)) for days in [(14,), (14, 28, 56, 84)])
    assert often.error == pytest.approx(once.error)


def test_pairing_finds_a_loss_that_is_smaller_than_either_models_own_interval(make_rows):
    champion = make_rows(people=4000, days=(14,))
    noise = np.random.default_rng(1).normal(0, 0.06, len(champion))
    challenger = champion.assign(risk=(champion.risk + noise).clip(0, 1)).sample(frac=1, random_state=0)
    change = changes_by_day(challenger, champion)["mean"]["auc"]
    assert -mean_auc(champion).margin() < change.value < change.high < 0
