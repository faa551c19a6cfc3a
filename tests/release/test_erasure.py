"""Erasure reaches what 0.1.0 stored."""

from tests.pipeline.test_privacy import holding
from tests.release.test_stored import CONTACTED, DISMISSED, LAST_NIGHT, UNANSWERED


def test_people_are_erased_from_its_files_and_the_others_stay(released, nesydrop):
    people, store = (CONTACTED, min(UNANSWERED)), released.state / "store"
    assert nesydrop(released.root, "disclose", CONTACTED, "--out", "theirs")[0] == 0
    assert {"scores.csv", "contacts.csv"} <= set(holding(released.root / "theirs", CONTACTED))
    status, printed = nesydrop(released.root, "erase", *people, "--yes")
    assert (status, "by hand" in printed) == (0, False), printed
    assert holding(released.state, *people) == []
    assert any(path.endswith("scores.csv") for path in holding(store, DISMISSED))
    assert "erased" in nesydrop(released.root, "reproduce", "AAA_2014J", DISMISSED, "--as-of", LAST_NIGHT)[1]
