from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from nesydrop.interventions import actions
from nesydrop.interventions.actions import Actions
from nesydrop.study.interventions import PublishedNight

PLAN = SimpleNamespace(steps=("Hand in TMA 3", "Join the forum"))


def action_for(scores, intervention, opted_out=()):
    """The action for the first student."""
    cases = pd.DataFrame({"intervention": [intervention], "raised": True})
    return Actions(scores, cases, frozenset(opted_out), 3).of(0, PLAN)


def test_escalation_gives_the_plan_and_the_missed_work(verdict):
    action = action_for(verdict({"a": 0.9}, work=[("a", "2", 20, 60)]), "instructor_escalation")
    assert action.text.endswith("Talking points: Hand in TMA 3. Join the forum.")
    assert "never logged in" in action.text
    assert action.rows == (("TMA 1", "11 Oct"), ("TMA 3", "31 Oct"))


@pytest.fixture
def browsing(verdict):
    clicks = [("a", "forum", 2, 1), ("b", "quiz", 55, 1), ("d", "old", 55, 9)]
    for student in "bc":
        clicks += [(student, site, 50, 1) for site in ("book", "forum", "home")] + [(student, "old", 3, 1)]
    return verdict({"a": 0.9, "b": 0.1, "c": 0.2, "d": 0.8}, clicks=clicks)


def test_resources_are_unopened_ones_that_on_track_classmates_use_now(browsing):
    action = action_for(browsing, "resource_recommendation")
    assert action.rows == (("oucontent book", "100%"), ("quiz quiz", "50%"))
    assert action.text.endswith("oucontent book (100%), quiz quiz (50%).")


def test_as_published_resources_are_ranked_over_the_whole_course(browsing):
    action = PublishedNight(scores=browsing).content.resources.action(0)
    assert [name for name, _ in action.rows] == ["oucontent book", "resource old", "quiz quiz"]


def test_with_no_resource_to_recommend_the_action_says_so(verdict):
    assert "nothing unopened" in action_for(verdict({"a": 0.9}), "resource_recommendation").text


def test_marks_are_set_against_the_cohort_on_the_same_work(verdict):
    work = [
        ("a", "1", 10, 60),
        ("a", "2", 20, 40),
        ("b", "1", 10, 80),
        ("b", "2", 20, 90),
        ("b", "3", 30, 10),
    ]
    action = action_for(verdict({"a": 0.9, "b": 0.1}, work=work), "score_support")
    assert action.rows == (("TMA", "60", "70", "-10"), ("CMA", "40", "65", "-25"))
    assert "falling by 20.0 points" in action.text
    assert "Next deadline: TMA 4, due 10 Dec" in action.text


def test_score_support_invents_no_mark_and_no_deadline(verdict):
    action = action_for(verdict({"a": 0.9}, day=71), "score_support")
    assert action.text == "No marks yet: offer help with the work. No dated work is still to come."


def test_reengagement_gives_days_away_the_activity_mix_and_a_draft(verdict):
    clicks = [("a", "home", 3, 6), ("a", "quiz", 33, 3), ("a", "book", 4, 1)]
    action = action_for(verdict({"a": 0.9}, clicks=clicks), "vle_reengagement")
    assert "(3 Nov): 23." in action.text
    assert action.rows == (("Navigation", "6", "60%"), ("Quiz", "3", "30%"), ("Content", "1", "10%"))
    assert all(words in action.message for words in ("since 3 Nov", "the quizzes", "TMA 4, due 10 Dec"))
    assert "risk" not in action.message


def test_the_draft_does_not_tell_an_active_student_that_they_have_been_away(verdict):
    action = action_for(verdict({"a": 0.9}, clicks=[("a", "book", 55, 1)]), "vle_reengagement")
    assert "haven't seen you" not in action.message


def test_a_peer_is_on_track_active_without_alarms_and_has_not_opted_out(verdict):
    risks = {"a": 0.9, "alarm": 0.1, "far": 0.1, "idle": 0.1, "near": 0.1, "opted": 0.1, "risky": 0.6}
    scores = verdict(
        risks,
        clicks=[(student, "book", 55, 1) for student in risks if student != "idle"],
        observed={"alarm": ["low_scores"]},
        embedding=[{"far": [0, 1.0], "near": [4.0, 3]}.get(student, [1.0, 0]) for student in risks],
    )
    assert action_for(scores, "peer_matching", ["opted"]).rows == (("near", "0.80"), ("far", "0.00"))


def test_with_nobody_on_track_no_peer_is_named(verdict):
    assert "no on-track peer" in action_for(verdict({"a": 0.9, "b": 0.9}), "peer_matching").text


def test_without_a_limit_peers_are_the_three_nearest_by_cosine():
    embedding = np.random.default_rng(0).normal(size=(60, 8))
    matches = actions.match_peers(embedding, range(20), np.arange(20, 60), limit=20)
    nearest = 20 + np.argsort(-cosine_similarity(embedding[:20], embedding[20:]))[:, :3]
    assert [[peer for peer, _ in matches[row]] for row in range(20)] == nearest.tolist()


@pytest.mark.parametrize("pool", [actions.POOL, 20])
def test_nobody_is_suggested_more_than_the_limit(monkeypatch, pool):
    monkeypatch.setattr(actions, "POOL", pool)
    embedding = np.random.default_rng(0).normal(size=(90, 8))
    embedding[:30] = embedding[0]
    matches = actions.match_peers(embedding, range(30), np.arange(30, 90), limit=3)
    assert all(len({peer for peer, _ in found}) == 3 for found in matches.values())
    assert max(Counter(peer for found in matches.values() for peer, _ in found).values()) == 3
