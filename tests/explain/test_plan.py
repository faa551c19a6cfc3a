from dataclasses import replace
from datetime import date

import pytest

from nesydrop.explain.plans.plan import NO_EFFORT, Plan
from nesydrop.explain.wording import percent

PLAN = Plan(14, date(2024, 12, 3), ("Hand in TMA 1",), (), (), NO_EFFORT, NO_EFFORT, 0.41, 0.74, 0.5)


def test_a_plan_gives_both_risks_and_calls_itself_a_what_if():
    assert PLAN.text == (
        "Hand in TMA 1. Risk on 3 Dec: 41% with this plan, 74% carrying on as now. "
        "This is the model's what-if, not a proven effect."
    )


def test_a_plan_that_falls_short_says_so():
    assert "No plan within the effort limit gets under 50%" in replace(PLAN, risk_after_plan=0.5).text


@pytest.mark.parametrize(("risk", "text"), [(0.0, "1%"), (0.498, "49%"), (0.5, "50%"), (1.0, "99%")])
def test_percentages_claim_no_certainty_and_keep_to_their_side_of_the_line(risk, text):
    assert percent(risk, 0.5) == text
