import numpy as np
import pytest
from sklearn import metrics

from nesydrop.study.fits import classify


def test_metrics_agree_with_scikit_learn_even_for_infinite_logits():
    random = np.random.default_rng(0)
    dropout = random.integers(2, size=300)
    logit = (random.normal(size=300) + dropout).round()
    flagged = logit >= 0
    expected = {
        "auc": metrics.roc_auc_score(dropout, logit.clip(-2, 2)),
        "macro_f1": metrics.f1_score(dropout, flagged, average="macro"),
        "accuracy": metrics.accuracy_score(dropout, flagged),
        "precision": metrics.precision_score(dropout, flagged),
        "recall": metrics.recall_score(dropout, flagged),
        "specificity": metrics.recall_score(dropout, flagged, pos_label=0),
    }
    ours = classify(dropout, np.where(abs(logit) >= 2, np.copysign(np.inf, logit), logit))
    assert {name: ours[name] for name in expected} == pytest.approx(expected)
