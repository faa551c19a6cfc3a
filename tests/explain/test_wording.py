import pytest

from nesydrop.explain.wording import percent


@pytest.mark.parametrize(("risk", "text"), [(0.0, "1%"), (0.498, "49%"), (0.5, "50%"), (1.0, "99%")])
def test_percentages_claim_no_certainty_and_keep_to_their_side_of_the_line(risk, text):
    assert percent(risk, 0.5) == text
