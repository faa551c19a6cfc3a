"""What is said of one student, "a", in situations written out by hand. Day 56 is 26 November."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from nesydrop.explain.explanations import explain_cohort
from nesydrop.interventions import actions
from nesydrop.interventions.actions import Actions
from nesydrop.interventions.routing import route
from nesydrop.model.network import Recovery
from nesydrop.settings import ExplainSettings

DEADLINES = {"1": 10, "2": 20, "3": 30}


class EveryPosition(dict):
    def get(self, _):
        return self["any"]


@pytest.fixture
def told(verdict):
    """Classmates "b" and "c" are online every other day, and hand in on time for marks of 80."""

    def tell(
        risk=0.7,
        day=56,
        online=None,
        marks=(80, 80, 80),
        *,
        work=(),
        queue="tutor",
        model=(),
        late=0,
        **options,
    ):
        online = range(day % 2, day + 1, 2) if online is None else online
        clicks = [("a", site, d, 3) for d in online for site in ("home", "forum")]
        clicks += [
            (s, site, d, 3)
            for s in "bc"
            for d in range(day % 2, day + 1, 2)
            for site in ("home", "forum", "book")
        ]
        own = [
            ("a", k, DEADLINES[k], mark) for k, mark in zip("123", marks, strict=False) if mark is not None
        ]
        others = [(s, k, d + late * (s == "c"), 80) for s in "bc" for k, d in DEADLINES.items()]
        scores = verdict({"a": risk, "b": 0.1, "c": 0.1}, day, clicks, [*own, *work, *others], **options)
        vars(scores.model).update(model)
        cases = route(scores).loc[[0]].assign(raised=True, queue=queue)
        student = explain_cohort(scores, ExplainSettings(lime_samples=64), [0]).students[0]
        action = Actions(scores, cases, frozenset(), 3).of(student)
        return SimpleNamespace(route=cases.iloc[0], reason=student.reason, plan=student.plan, action=action)

    return tell


def test_someone_away_is_invited_back_whatever_their_marks(told):
    card = told(online=range(34), marks=(40, 40, 40))
    assert card.route.intervention == "vle_reengagement"
    assert card.reason.startswith("Away for 23 days, last seen online on 3 Nov; average mark 40 out of 100")
    assert card.plan.steps[0] == "Sign in to the module's site and look at what the class is working on now"
    assert "since 3 Nov" in card.action.message
    assert "Your next deadline is 10 Dec, for assignment 3." in card.action.message


def test_someone_who_is_back_is_not_invited_back(told):
    card = told(online=[1, 55])
    assert card.reason.startswith("Online on 1 of the last 14 study days (on-track classmates: 7)")
    assert card.route.intervention == "resource_recommendation"
    assert "haven't seen you" not in card.action.message


def test_handing_in_work_is_a_sign_of_life(told):
    assert told(online=range(20), work=[("a", "4", 55, 80)]).route.trigger == "little_study"


def test_a_closure_is_no_absence_and_has_no_study_days(told):
    assert told(online=range(41), closed=[(42, 54)]).route.trigger != "away"
    card = told(online=range(31), closed=[(50, 62)])
    assert card.reason.startswith("Away for 19 study days, last seen online on 31 Oct")
    assert card.plan.steps[0].startswith("After the break, from 3 Dec, sign in")
    assert "of the next 8 open days" in told(online=[49], closed=[(50, 62)]).plan.text


def test_a_newcomer_is_welcomed_owes_nothing_earlier_and_is_not_urgent(told):
    card = told(0.97, online=(), marks=(), joined={"a": 56})
    assert card.reason.startswith("Joined late, on 26 Nov")
    assert card.route.severity == "standard"
    assert card.action.text.startswith("Welcome them")
    assert not card.action.rows
    assert [piece.name for piece in card.plan.hand_in] == ["assignment 3"]


def test_work_is_named_by_its_title_and_linked(told):
    card = told(day=36, marks=(80, 80), titles={"3": "Essay", "book": "Unit 4"}, cutoffs={"3": 40})
    assert card.reason.startswith("Has not handed in “Essay” (due 31 Oct)")
    assert card.plan.steps[:2] == (
        "Open “Essay” and note what is left to do",
        "Hand in “Essay” (due 31 Oct), which is accepted until 10 Nov",
    )
    assert card.action.links == (("Essay", "https://vle.example/3"), ("Unit 4", "https://vle.example/book"))


@pytest.mark.parametrize(
    ("day", "options", "asked"),
    [
        (36, {"cutoffs": {"3": 36}, "late": 9}, False),
        (36, {"cutoffs": {"3": 37}}, True),
        (36, {}, False),
        (39, {"late": 7}, True),
        (45, {"late": 7}, False),
        (52, {"cutoffs": {"3": 150}}, False),
    ],
)
def test_overdue_work_is_asked_for_only_while_it_is_accepted_and_recent(told, day, options, asked):
    card = told(day=day, marks=(80, 80), **options)
    assert card.action.rows == (("Assignment 2", "31 Oct"),)
    assert bool(card.plan.hand_in) == asked


def test_an_extension_is_the_deadline_that_is_told(told):
    card = told(day=36, marks=(80, 80), extensions=[("3", "a", 45)])
    assert "handed in" not in card.reason
    assert "Hand in assignment 2 by 15 Nov" in card.plan.steps


def test_someone_who_handed_in_nothing_is_not_called_late(told):
    card = told(0.9, marks=())
    assert card.reason.startswith("Has handed in none of the 3 pieces of work due")
    assert "late" not in card.reason
    assert card.route.intervention == "instructor_escalation"


@pytest.mark.parametrize(("marks", "trigger"), [((100, 100, 94), "none"), ((90, 85, 62), "falling_marks")])
def test_only_a_real_fall_in_marks_gets_support(told, marks, trigger):
    card = told(marks=marks, observed={"a": ["score_declining"]})
    assert card.route.trigger == trigger
    assert card.reason.startswith(
        "Marks fell from 85 to 62" if trigger != "none" else "Nothing pressing at present."
    )


def test_missing_work_is_told_however_much_else_is_wrong(told):
    card = told(day=90, online=range(71), marks=(75, None, 30), work=[("a", "4", 70, 10)])
    assert "has not handed in quiz 1 (due 21 Oct)" in card.reason


def test_a_peer_has_the_same_tutor(verdict):
    scores = verdict({"a": 0.6, "mine": 0.1, "other": 0.1}, day=5)
    roster = pd.DataFrame({"id_student": ["a", "mine", "other"], "tutor": ["Ann", "Ann", "Bo"]})
    student = explain_cohort(scores, ExplainSettings(lime_samples=64)).students[0]
    cases = route(scores).loc[[0]].assign(raised=True)
    assert Actions(scores, cases, frozenset(), 3, roster).of(student).peers == ("mine",)


def test_support_with_marks_starts_from_the_weakest(told):
    card = told(marks=(50, 20, 50))
    assert card.action.text == "Offer to go through quiz 1 with them."
    assert card.action.rows[1] == ("Quiz 1", "20", "60")


def test_the_check_in_is_one_message_for_everyone(told):
    never, gone = (told(online=days, marks=(), queue="check_in").action for days in ((), range(9)))
    assert never.message == gone.message
    assert "are you still with us?" in never.message


def test_an_open_case_whose_risk_has_fallen_says_so(told):
    card = told(0.2)
    assert card.reason == "Not at risk now."
    assert card.action.text.startswith("Their risk has fallen")


def test_with_no_clicks_in_the_tables_nobody_is_away_or_asked_to_be_online(verdict):
    scores = verdict({"a": 0.9, "b": 0.1}, work=[("b", k, day, 80) for k, day in DEADLINES.items()])
    student = explain_cohort(scores, ExplainSettings(lime_samples=64)).students[0]
    assert "online" not in student.reason + student.plan.text


@pytest.mark.parametrize(("own", "asked"), [(1, 4), (4, 5), (6, 0)])
def test_the_effort_is_that_of_past_students_who_recovered(told, own, asked):
    """Their median is 4 days, and their 75th percentile 6."""
    recoveries = EveryPosition(any=Recovery(1200, 40, (0, 0, 10, 0, 10, 0, 10, 0, 10)))
    plan = told(online=range(57 - own, 57), model={"recoveries": recoveries}).plan
    assert plan.days_online == asked
    assert plan.outlook.startswith(
        "Of 1,200 past students in a similar position, 40 went on to pass. Risk in 14"
    )


def test_a_model_with_no_recoveries_asks_a_little_and_quotes_none(told):
    plan = told(online=[55]).plan
    assert plan.steps[-1] == "Study online on 3 of the next 14 days"
    assert plan.outlook.startswith("Risk in 14 days")


def test_a_starter_gives_no_percentage(told):
    card = told(marks=(40, 40, 40), model={"starter": True})
    assert "%" not in card.reason + card.plan.text + card.action.text


def test_a_peer_is_on_track_present_without_alarms_has_not_opted_out_and_is_in_no_text(verdict):
    risks = {"a": 0.6, "alarm": 0.1, "far": 0.1, "idle": 0.1, "near": 0.1, "opted": 0.1, "risky": 0.6}
    scores = verdict(
        risks,
        day=9,
        clicks=[(student, "book", 1 if student == "idle" else 9, 1) for student in risks],
        observed={"alarm": ["low_scores"]},
    )
    student = explain_cohort(scores, ExplainSettings(lime_samples=64)).students[0]
    scores.embedding[:] = 0
    scores.embedding[:, :2] = [{"far": [0, 1], "near": [4, 3]}.get(name, [1, 0]) for name in risks]
    action = Actions(scores, route(scores).loc[[0]].assign(raised=True), frozenset(["opted"]), 3).of(student)
    assert action.peers == ("near", "far")
    assert "near" not in action.text + action.message


def test_without_a_limit_peers_are_the_three_nearest_by_cosine():
    embedding = np.random.default_rng(0).normal(size=(60, 8))
    matches = actions.match_peers(embedding, range(20), np.arange(20, 60), limit=20)
    nearest = 20 + np.argsort(-cosine_similarity(embedding[:20], embedding[20:]))[:, :3]
    assert [matches[row] for row in range(20)] == nearest.tolist()


@pytest.mark.parametrize("pool", [actions.POOL, 20])
def test_nobody_is_suggested_more_than_the_limit(monkeypatch, pool):
    monkeypatch.setattr(actions, "POOL", pool)
    embedding = np.random.default_rng(0).normal(size=(90, 8))
    embedding[:30] = embedding[0]
    matches = actions.match_peers(embedding, range(30), np.arange(30, 90), limit=3)
    assert all(len(set(found)) == 3 for found in matches.values())
    assert max(Counter(peer for found in matches.values() for peer in found).values()) == 3
