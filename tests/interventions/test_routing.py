import pytest

from nesydrop.interventions.routing import route
from nesydrop.model.preset import PAPER
from nesydrop.study.interventions import published_routes

CORE = ("vle_drop", "assessment_gap", "login_inactive", "forum_silent")
LOGGED_IN = [("a", "home", 50, 1)]


def routed(scores, routing=route):
    (row,) = routing(scores).itertuples()
    return row.intervention, row.severity, row.basis


@pytest.mark.parametrize(
    ("atoms", "intervention", "severity"),
    [
        (CORE, "instructor_escalation", "urgent"),
        ((*CORE, "score_declining"), "instructor_escalation", "urgent"),
        ((*CORE[:3], "score_declining"), "score_support", "urgent"),
        (("score_declining",), "score_support", "gentle"),
        (CORE[:3], "resource_recommendation", "standard"),
        (("vle_drop", "forum_silent"), "vle_reengagement", "standard"),
        (("forum_silent",), "peer_matching", "gentle"),
    ],
)
@pytest.mark.parametrize("routing", [route, published_routes])
def test_observed_atoms_route_in_the_stated_order(verdict, atoms, intervention, severity, routing):
    scores = verdict({"a": 0.9}, clicks=LOGGED_IN, observed={"a": atoms})
    assert routed(scores, routing) == (intervention, severity, "observed")


def test_only_students_at_risk_are_routed_and_the_line_itself_counts(verdict):
    assert route(verdict({"a": 0.499, "b": 0.5, "c": 0.9})).id_student.to_dict() == {1: "b", 2: "c"}


def test_low_marks_get_score_support(verdict):
    scores = verdict({"a": 0.9}, clicks=LOGGED_IN, observed={"a": ["low_scores", "vle_drop"]})
    assert routed(scores) == ("score_support", "standard", "observed")


def test_someone_who_stopped_logging_in_is_invited_back_where_the_paper_finds_them_peers(verdict):
    scores = verdict({"a": 0.9}, clicks=LOGGED_IN, observed={"a": ["login_inactive"]}, preset=PAPER)
    assert routed(scores)[0] == "vle_reengagement"
    assert routed(scores, published_routes)[0] == "peer_matching"


def test_without_an_atom_the_forecast_furthest_above_on_track_classmates_decides(verdict):
    forecast = {"a": {"vle_drop": 0.7, "assessment_gap": 0.5}, "b": {"vle_drop": 0.6}}
    scores = verdict({"a": 0.6, "b": 0.2}, clicks=LOGGED_IN, observed={}, forecast=forecast)
    assert routed(scores) == ("resource_recommendation", "gentle", "forecast")


def test_with_nobody_on_track_the_likeliest_forecast_decides(verdict):
    scores = verdict({"a": 0.6}, clicks=LOGGED_IN, observed={}, forecast={"a": {"forum_silent": 0.6}})
    assert routed(scores) == ("peer_matching", "gentle", "forecast")


@pytest.mark.parametrize("atoms", [(), ("vle_drop",)])
def test_a_likely_collapse_escalates_before_the_thresholds_could(verdict, atoms):
    forecast = {"a": dict.fromkeys(CORE, 0.85)}
    scores = verdict({"a": 0.95}, clicks=LOGGED_IN, observed={"a": atoms}, forecast=forecast)
    assert routed(scores) == ("instructor_escalation", "urgent", "forecast")


def test_as_published_the_forecast_and_a_missing_start_count_for_nothing(verdict):
    scores = verdict({"a": 0.95}, observed={}, forecast={"a": dict.fromkeys(CORE, 0.99)}, preset=PAPER)
    assert routed(scores, published_routes) == ("none", "gentle", "observed")


def test_never_logging_in_is_urgent_once_a_deadline_and_its_grace_have_passed(verdict):
    risks, clicks = {"a": 0.9, "b": 0.1}, [("b", "home", 1, 1)]
    assert routed(verdict(risks, day=14, clicks=clicks))[:2] == ("vle_reengagement", "standard")
    assert routed(verdict(risks, day=15, clicks=clicks)) == ("instructor_escalation", "urgent", "observed")


def test_a_week_when_the_whole_cohort_is_silent_raises_no_alarm(verdict):
    risks = {f"s{number:02}": 0.6 for number in range(20)}
    work = [(student, piece, 9, 80) for student in risks for piece in "12"]
    clicks = [(student, "book", day, 1) for student in risks for day in range(14)]
    holiday = route(verdict(risks, day=20, clicks=clicks, work=work))
    assert set(holiday.basis) == {"forecast"}

    clicks += [(student, "book", day, 1) for student in list(risks)[1:] for day in range(14, 21)]
    away_alone = route(verdict(risks, day=20, clicks=clicks, work=work))
    assert away_alone.id_student[away_alone.basis == "observed"].tolist() == ["s00"]
