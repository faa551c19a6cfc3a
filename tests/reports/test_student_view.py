import re
from dataclasses import replace

import pytest

from nesydrop.reports.tutors.cards import student_text


def flat(text):
    return " ".join(text.split())


def test_the_text_holds_the_reason_the_plan_and_rules_that_add_up(night):
    student = night.explained[0]
    text = student_text(replace(night, caseload=night.cases), student)
    for part in (student.reason, student.plan.outlook, *student.plan.steps, student.lime[0].label):
        assert part in flat(text)
    assert "Priority 1. New." in text
    *terms, total = map(float, re.findall(r"[+-]\d+\.\d{3}$", text, re.MULTILINE))
    assert len(terms) == len(student.chain.rules) + 1
    assert sum(terms) == pytest.approx(total, abs=0.01)


def test_no_status_is_claimed_for_a_night_that_was_never_planned(night):
    assert "Priority" not in student_text(night, night.explained[0])


def test_a_student_on_track_gets_no_intervention(night):
    on_track = replace(night, scores=replace(night.scores, bias=-50.0))
    assert "No intervention" in student_text(on_track, night.explained[0])


def test_a_student_who_opted_out_gets_a_notice_and_nothing_to_act_on(night):
    student = night.explained[0]
    text = student_text(replace(night, opted_out=frozenset({student.id_student})), student)
    assert "has opted out" in text
    assert student.plan.steps[0] not in flat(text)
