"""The paper's printed figures and claims, each put to the results of one experiment."""

from collections.abc import Iterator

import pandas as pd

from nesydrop.study.cache import Result


def _table(columns: tuple[str, ...], **rows: tuple[float, ...]) -> Result:
    return {name: dict(zip(columns, row, strict=True)) for name, row in rows.items()}


PRINTED: Result = {
    "data": {
        "enrolments": 32_593,
        "dropouts": 17_208,
        "dropout_rate": 0.528,
        "modules": {"AAA": {"dropout_rate": 0.29}, "CCC": {"dropout_rate": 0.62}},
        # Table 3
        "cohorts": _table(
            ("students", "dropout_rate"),
            CCC_2014J=(2498, 0.38),
            DDD_2013J=(1938, 0.59),
            EEE_2014B=(694, 0.66),
        ),
        # Table 1
        "atoms": _table(
            ("lift", "coverage"),
            vle_drop=(1.7, 0.296),
            assessment_gap=(34.3, 0.467),
            login_inactive=(6.1, 0.404),
            forum_silent=(5.0, 0.524),
            score_declining=(2.1, 0.172),
        ),
        "correlations": {"assessment_gap": {"forum_silent": 0.68}},
    },
    # Table 2
    "thresholds": {
        "auc": {
            "vle_drop": [0.9902, 0.9905, 0.9901, 0.9903, 0.9904],
            "assessment_gap": [0.9907, 0.9897, 0.9901, 0.9902, 0.9913],
            "login_inactive": [0.9892, 0.9891, 0.9901, 0.9903, 0.9894],
            "forum_silent": [0.9906, 0.9905, 0.9901, 0.9905, 0.9900],
            "score_declining": [0.9906, 0.9903, 0.9901, 0.9901, 0.9906],
        },
        "largest_deviation": 0.0012,
    },
    "graphs": {
        "totals": {
            "student": 32_593,
            "resource": 6364,
            "assessment": 206,
            "accessed": 1_960_496,
            "submitted": 173_739,
            "scored": 173_739,
            "co_accessed": 81_404,
        }
    },
    "accuracy": {
        # Table 6
        "test": {
            "auc": 0.961,
            "macro_f1": 0.8983,
            "accuracy": 0.900,
            "precision": 0.971,
            "recall": 0.855,
            "specificity": 0.963,
        },
        "test_cohort_auc": {"mean": 0.9642, "spread": 0.0129},
    },
    # Table 7
    "baselines": {
        "models": {
            "logistic_regression": {"a": {"auc": 0.975}, "b": {"auc": 0.970, "macro_f1": 0.912}},
            "random_forest": {"a": {"auc": 0.984}, "b": {"auc": 0.983, "macro_f1": 0.938}},
            "xgboost": {"a": {"auc": 0.983}, "b": {"auc": 0.982, "macro_f1": 0.937}},
            "gcn": {"b": {"auc": 0.873, "macro_f1": 0.779}},
            "graphsage": {"b": {"auc": 0.976, "macro_f1": 0.912}},
            "gnn_only": {"b": {"auc": 0.981, "macro_f1": 0.913}},
            # Printed under B, although section 3.2.2 puts the atoms among NeSy-Drop's inputs.
            "nesydrop": {"a": {"auc": 0.961, "macro_f1": 0.898}},
        },
        "true_atoms": {"auc": 0.912},
    },
    "ablations": {"ablated": {"uniform_weights": {"auc_change": -0.065}}},
    # Table 8
    "rules": {
        "rules": _table(
            ("weight", "faithfulness"),
            gap_and_inactive=(0.550, 0.057),
            inactive_and_silent=(0.550, 0.075),
            gap_and_declining=(0.538, 0.049),
            drop_and_gap=(0.539, 0.049),
            drop_and_declining=(0.538, 0.048),
            silent_and_declining=(0.538, 0.049),
            disengaged=(0.538, 0.048),
            collapse=(0.531, 0.048),
        )
    },
    "lime": {
        "importance": _table(("all",), login_inactive=(0.221,), click_span=(0.186,), assessment_gap=(0.181,))
    },
    "counterfactuals": {
        # Of 20 high-risk students; the paper does not say which.
        "everyone": {"flipped": 0.40, "reduction": 0.234},
        "changes": {"submissions": {"raised": 0.95}, "clicks": {"raised": 0.95}},
    },
    "interventions": {
        "at_risk": 15_343,
        "shares": {
            "resource_recommendation": 0.556,
            "instructor_escalation": 0.268,
            "score_support": 0.127,
            "vle_reengagement": 0.045,
            "peer_matching": 0.004,
        },
    },
}


NOTABLE = 0.005
"""The least difference in AUC that counts as one."""

Verdicts = Iterator[tuple[str, object, str]]
"""Each claim, whether it holds, and the evidence."""


def check_claims(measured: Result) -> list[Result]:
    return [
        {"experiment": name, "claim": claim, "holds": bool(holds), "evidence": evidence}
        for name, check in _CHECKS.items()
        if name in measured
        for claim, holds, evidence in check(measured[name])
    ]


def _column(rows: Result, name: str) -> pd.Series:
    return pd.Series({key: row[name] for key, row in rows.items()}, dtype=float)


def _listed(values: pd.Series, spec: str) -> str:
    return ", ".join(f"{name} {value:{spec}}" for name, value in values.items())


def _data(ours: Result) -> Verdicts:
    lifts = _column(ours["atoms"], "lift")
    off = lifts[~(lifts / _column(PRINTED["data"]["atoms"], "lift")).between(0.9, 1.1)]
    yield (
        "Each atom has Table 1's lift, within a tenth",
        off.empty,
        _listed(off if len(off) else lifts, ".1f"),
    )
    largest = pd.Series(ours["correlations"]["score_declining"]).drop("score_declining").abs().max()
    yield (
        "score_declining is nearly independent of the other atoms",
        largest < 0.2,
        f"correlations up to {largest:.2f}",
    )
    printed = _column(PRINTED["data"]["cohorts"], "dropout_rate")
    rates = _column(ours["cohorts"], "dropout_rate").reindex(printed.index)
    if rates.notna().all():
        close = (rates - printed).abs().max() < 0.01
        yield "The test cohorts' dropout rates are 38%, 59% and 66%", close, _listed(rates, ".1%")


def _thresholds(ours: Result) -> Verdicts:
    deviation = ours["largest_deviation"]
    yield "Moving a threshold by 20% hardly moves the AUC", deviation < NOTABLE, f"at most {deviation:.4f}"


def _accuracy(ours: Result) -> Verdicts:
    test, printed = ours["test"], PRINTED["accuracy"]["test"]
    reached = all(test[name] >= printed[name] for name in ("auc", "macro_f1"))
    yield (
        "Test AUC reaches 0.961 and macro F1 0.898",
        reached,
        f"{test['auc']:.3f} and {test['macro_f1']:.3f}",
    )
    error, (low, high) = test["calibration_error"], ours["risk_range"]
    evidence = f"calibration error {error:.2f}; every risk lies between {low:.2f} and {high:.2f}"
    yield "The risk is a calibrated probability", error < 0.05, evidence


def _baselines(ours: Result) -> Verdicts:
    fair = _column({name: settings["b"] for name, settings in ours["models"].items()}, "auc")
    price = fair.drop("nesydrop").max() - fair.nesydrop
    evidence = f"{100 * price:.1f} points, with the atoms withheld from NeSy-Drop too"
    yield "Interpretability costs at most 2.2 points of AUC", round(price, 3) <= 0.022, evidence
    evidence = _listed(fair[["gnn_only", "graphsage"]], ".3f")
    yield "The heterogeneous GNN beats GraphSAGE", fair.gnn_only > fair.graphsage, evidence
    others = fair.drop("gcn").min()
    evidence = f"{fair.gcn:.3f}; the lowest other is {others:.3f}"
    yield "GCN is far below every other model", fair.gcn < others - NOTABLE, evidence
    true, predicted = ours["true_atoms"]["auc"], ours["models"]["nesydrop"]["a"]["auc"]
    yield "True atoms do worse than predicted ones", true < predicted, f"{true:.3f} against {predicted:.3f}"


def _ablations(ours: Result) -> Verdicts:
    changes = _column(ours["ablated"], "auc_change")
    for name, claim in (
        ("uniform_weights", "Learned rule weights do much of the work"),
        ("no_co_accessed", "The co_accessed edges add notably"),
        ("no_forum_features", "The forum features add notably"),
        ("no_graph", "The graph adds substantially"),
    ):
        yield claim, changes[name] <= -NOTABLE, f"AUC changes by {changes[name]:+.4f} without"


def _rules(ours: Result) -> Verdicts:
    lost = _column(ours["rules"], "faithfulness")
    evidence = f"faithfulness runs from {lost.min():+.4f} to {lost.max():+.4f}"
    yield "Every rule contributes, and none is redundant", (lost > 0).all(), evidence
    first = f"R{lost.argmax() + 1}"
    yield "R2 is the most faithful rule", first == "R2", f"{first} is"
    accuracy = _column(ours["atoms"], "accuracy").sort_values()
    alarms = _column(ours["atoms"], "false_alarms_for_dropouts").nlargest(2)
    evidence = f"false alarms for dropouts: {_listed(alarms, '.0%')}"
    yield "The atom predictors keep their meaning", accuracy.min() >= 0.95, evidence
    worst = accuracy.index[0] == "score_declining"
    yield "score_declining's predictor is the least accurate", worst, _listed(accuracy[:2], ".1%")


def _shap(ours: Result) -> Verdicts:
    inhibitory = (
        {number for number, up in zip(top["dimensions"], top["excitatory"], strict=True) if not up}
        for top in map(ours["top"].get, ("vle_drop", "login_inactive", "forum_silent"))
    )
    shared = set.intersection(*inhibitory)
    evidence = f"{len(shared)} among the top dimensions of all three"
    yield "One dimension inhibits vle_drop, login_inactive and forum_silent", shared, evidence


def _lime(ours: Result) -> Verdicts:
    top = _column(ours["importance"], "all").nlargest(3)
    same = set(top.index) == set(PRINTED["lime"]["importance"])
    yield "LIME's top three are login_inactive, click_span and assessment_gap", same, _listed(top, ".3f")
    agreement = ours["rank_agreement"]
    yield "LIME ranks the inputs alike for both classes", agreement > 0.9, f"rank correlation {agreement:.2f}"


def _counterfactuals(ours: Result) -> Verdicts:
    top = (_column(ours["changes"], "raised") + _column(ours["changes"], "lowered")).nlargest(2)
    same = set(top.index) == set(PRINTED["counterfactuals"]["changes"])
    yield "Counterfactuals most often change submissions and clicks", same, _listed(top, ".0%")


def _interventions(ours: Result) -> Verdicts:
    there = ours["at_risk_held_out"]
    evidence = f"{there:,} of their {ours['held_out']:,} students; {ours['at_risk']:,} over all cohorts"
    close = abs(there / PRINTED["interventions"]["at_risk"] - 1) < 0.1
    yield "15,343 students are at risk in the validation and test cohorts", close, evidence
    shares = pd.Series(ours["shares"], dtype=float).nlargest(2)
    first = shares.index[0] == "resource_recommendation"
    yield "Resource recommendation is the commonest intervention", first, _listed(shares, ".1%")
    left = sum(ours["counts"]["none"].values())
    yield "Every at-risk student gets an intervention", left == 0, f"{left:,} without a route"


_CHECKS = {
    "data": _data,
    "thresholds": _thresholds,
    "accuracy": _accuracy,
    "baselines": _baselines,
    "ablations": _ablations,
    "rules": _rules,
    "shap": _shap,
    "lime": _lime,
    "counterfactuals": _counterfactuals,
    "interventions": _interventions,
}
