import re

import pytest

from nesydrop.pipeline.contacts import record_contacts
from nesydrop.pipeline.one_student import explain
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.tutors.cards import student_text
from tests.pipeline.workspaces import COHORTS, FIRST_NIGHT


def shown(workspace, student, night=FIRST_NIGHT):
    return student_text(explain(workspace, COHORTS[0], student, night))


def test_the_text_holds_what_was_published_and_rules_that_add_up(served, as_of):
    row = read_csv(served.root / "first/interventions.csv").iloc[0]
    text = shown(served, row.id_student)
    for part in (row.reason, row.plan.partition(". ")[0], "Priority 1. New."):
        assert part in " ".join(text.split())
    *terms, total = map(float, re.findall(r"[+-]\d+\.\d{3}$", text, re.MULTILINE))
    assert len(terms) == len(read_csv(served.root / "first/scores.csv").filter(like="rule_").columns) + 1
    assert sum(terms) == pytest.approx(total, abs=0.01)
    assert "Priority" not in shown(served, row.id_student, as_of), "That night was never planned."


def test_a_student_on_track_or_opted_out_gets_nothing_to_act_on(served, tmp_path):
    scores = read_csv(served.root / "first/scores.csv").query("code_module == 'AAA'").sort_values("risk")
    assert "No intervention" in shown(served, scores.id_student.iloc[0])
    row = scores.tail(1).assign(date=FIRST_NIGHT, outcome="opted_out")
    row[["code_module", "code_presentation", "id_student", "date", "outcome"]].to_csv(
        tmp_path / "c.csv", index=False
    )
    record_contacts(served, tmp_path / "c.csv")
    text = shown(served, scores.id_student.iloc[-1])
    assert "has opted out" in text
    assert "Plan" not in text
