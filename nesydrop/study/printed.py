"""The figures printed in the paper, each where the study's results hold ours."""

from nesydrop.study.pieces import Result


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
