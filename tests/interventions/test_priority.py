from dataclasses import replace

import numpy as np
import pytest

from nesydrop.interventions.priority import priority_score, priority_sentence, silent

RISKS = {"away": 0.95, "busy": 0.7, "fading": 0.9, "never": 0.9, "safe": 0.2}
CLICKS = [
    ("away", "book", 30, 1),
    ("busy", "book", 56, 1),
    ("fading", "book", 42, 1),
    ("safe", "book", 55, 1),
]


def with_forecasts(scores, still_there):
    scores.model.starter = False
    return replace(scores, short_range=np.column_stack([still_there, still_there]))


def test_the_queue_is_those_at_risk_and_not_silent_by_risk_times_the_chance_of_still_being_there(verdict):
    scores = with_forecasts(verdict(RISKS, clicks=CLICKS), [0.1, 0.9, 0.5, 0.1, 1])
    assert silent(scores).tolist() == [True, False, False, True, False]
    np.testing.assert_allclose(priority_score(scores), [np.nan, 0.63, 0.45, np.nan, np.nan])
    assert "risk (70%) times" in priority_sentence(scores, 1)
    assert "14 days (90%)" in priority_sentence(scores, 1)
    scores.model.starter = True
    assert "%" not in priority_sentence(scores, 1)


def test_a_model_without_the_forecasts_still_puts_the_reachable_first(verdict):
    scores = verdict(RISKS, clicks=CLICKS)
    np.testing.assert_allclose(priority_score(scores), [np.nan, 0.7, 0.9 / 4, np.nan, np.nan])


@pytest.mark.parametrize(("day", "expected"), [(3, False), (10, True)])
def test_someone_who_never_started_gets_a_check_in_after_a_week(verdict, day, expected):
    scores = verdict({"never": 0.9, "once": 0.9}, day=day, clicks=[("once", "book", 0, 1)])
    assert silent(scores).tolist() == [expected, False]
