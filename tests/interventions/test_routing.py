import pytest

from nesydrop.interventions.routing import route
from nesydrop.model.preset import PAPER
from nesydrop.study.interventions import published_routes

CORE = ("vle_drop", "assessment_gap", "login_inactive", "forum_silent")


def test_severity_follows_the_risk_and_everyone_has_a_route(verdict):
    routes = route(verdict({"a": 0.499, "b": 0.5, "c": 0.64, "d": 0.66, "e": 0.84, "f": 0.86}))
    assert routes.at_risk.tolist() == [False, True, True, True, True, True]
    assert routes.severity.tolist() == ["gentle", "gentle", "gentle", "standard", "standard", "urgent"]


def test_a_week_when_the_whole_cohort_is_silent_is_nobodys_absence(verdict):
    risks = {f"s{number:02}": 0.6 for number in range(20)}
    work = [(student, piece, 9, 80) for student in risks for piece in "12"]
    clicks = [(student, "book", day, 1) for student in risks for day in range(14)]
    assert set(route(verdict(risks, day=20, clicks=clicks, work=work)).basis) == {"forecast"}

    clicks += [(student, "book", day, 1) for student in list(risks)[1:] for day in range(14, 21)]
    away_alone = route(verdict(risks, day=20, clicks=clicks, work=work))
    assert away_alone.id_student[away_alone.trigger == "away"].tolist() == ["s00"]


def test_low_marks_for_the_whole_cohort_route_nobody(verdict):
    risks = {f"s{number:02}": 0.6 for number in range(20)}
    work = [(student, piece, 9, 14) for student in risks for piece in "123"]
    assert set(route(verdict(risks, work=work)).trigger) == {"none"}


@pytest.mark.parametrize(
    ("atoms", "intervention", "severity"),
    [
        (CORE, "instructor_escalation", "urgent"),
        ((*CORE, "score_declining"), "instructor_escalation", "urgent"),
        ((*CORE[:3], "score_declining"), "score_support", "urgent"),
        (("score_declining",), "score_support", "gentle"),
        (CORE[:3], "resource_recommendation", "standard"),
        (("vle_drop", "forum_silent"), "vle_reengagement", "standard"),
        (("login_inactive",), "peer_matching", "gentle"),
        (("forum_silent",), "peer_matching", "gentle"),
        ((), "none", "gentle"),
    ],
)
def test_the_paper_routes_on_observed_atoms_in_order(verdict, atoms, intervention, severity):
    (row,) = published_routes(verdict({"a": 0.9, "b": 0.1}, observed={"a": atoms}, preset=PAPER)).itertuples()
    assert (row.intervention, row.severity) == (intervention, severity)
