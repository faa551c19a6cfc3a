import numpy as np
import pytest

from nesydrop.evaluation import fairness


def flagged(rows):
    return rows.assign(at_risk=rows.risk >= 0.5)


def widened_gaps(challenger, champion):
    return fairness.widened_gaps(flagged(challenger), flagged(champion))


def by_name(rows, attribute):
    found = next(one for one in fairness.audit(flagged(rows)) if one.attribute == attribute)
    return {group.name: group for group in found.groups}, found.gaps


def test_rates_and_their_gap_equal_plain_counts(make_rows):
    rows = make_rows()
    groups, gaps = by_name(rows, "gender")
    missed = (rows.risk < 0.5)[rows.dropout == 1].groupby(rows.gender).mean()
    women = rows[rows.gender == "F"]
    figures = groups["Women"].figures
    assert figures["missed"].value == pytest.approx(missed["F"])
    assert figures["false_alarms"].value == pytest.approx((women.risk[women.dropout == 0] >= 0.5).mean())
    assert figures["calibration"].value == pytest.approx(women.risk.mean() - women.dropout.mean())
    assert gaps["missed"].value == pytest.approx(abs(missed["F"] - missed["M"]))
    binomial = np.sqrt(missed["F"] * (1 - missed["F"]) / groups["Women"].dropouts)
    assert figures["missed"].error == pytest.approx(binomial, rel=0.2)


def test_a_small_group_has_too_few_cases_however_many_days_it_was_scored(make_rows):
    groups, gaps = by_name(make_rows(days=range(12)), "age_band")
    assert set(groups["55 and over"].figures.values()) == {None}
    others = [groups[name].figures["missed"].value for name in ("Under 35", "35 to 55")]
    assert gaps["missed"].value == pytest.approx(abs(others[0] - others[1]))


def test_blanks_and_an_institutions_own_categories_are_groups(make_rows):
    rows = make_rows().replace({"imd_band": {"50-60%": "Q3"}})
    assert list(by_name(rows, "imd_band")[0]) == [
        "Most deprived 30%",
        "Least deprived 30%",
        "Q3",
        "Not recorded",
    ]


def test_a_gap_that_comes_from_the_mix_of_modules_vanishes_within_cohorts(make_rows):
    rows = make_rows(people=6000, days=(14,))
    in_aaa = rows.code_module == "AAA"
    rows["risk"] *= np.where(in_aaa, 0.6, 1.2)
    rows["gender"] = np.where(in_aaa ^ (rows.index % 5 == 0), "F", "M")
    gaps = by_name(rows, "gender")[1]
    assert gaps["missed"].low > 0.2
    assert gaps["missed_within_cohort"].low < 0


def test_a_challenger_that_overlooks_women_widens_the_gap_and_the_reverse_does_not(make_rows):
    fair = make_rows()
    unfair = fair.assign(risk=fair.risk * np.where(fair.gender == "F", 0.7, 1))
    widened = {(gap.attribute, gap.measure) for gap in widened_gaps(unfair, fair)}
    assert ("gender", "missed_within_cohort") in widened
    assert not [gap for gap in widened_gaps(fair, unfair) if gap.attribute == "gender"]


def test_equally_fair_models_are_rarely_refused(make_rows):
    def jittered(rows, seed):
        return rows.assign(
            risk=(rows.risk + np.random.default_rng(seed).normal(0, 0.05, len(rows))).clip(0, 1)
        )

    samples = [make_rows(people=1000, days=(14,), seed=seed) for seed in range(12)]
    assert sum(bool(widened_gaps(jittered(rows, 100), jittered(rows, 101))) for rows in samples) <= 1


def test_the_gap_against_classmates_is_the_coefficient_of_a_regression_on_cohorts(make_rows):
    rows = make_rows(days=(14,))
    rows["gender"] = np.where((rows.code_module == "AAA") ^ (rows.index % 7 == 0), "F", "M")
    rows["risk"] *= np.where(rows.gender == "F", 0.8, 1)
    left = rows[rows.dropout == 1]
    design = np.column_stack([left.gender == "F", left.code_module == "AAA", left.code_module == "BBB"])
    coefficient = np.linalg.lstsq(design.astype(float), (left.risk < 0.5).astype(float))[0][0]
    assert by_name(rows, "gender")[1]["missed_within_cohort"].value == pytest.approx(coefficient)
