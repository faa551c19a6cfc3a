from collections import Counter

import pytest

from nesydrop.errors import NesyDropError
from nesydrop.study.data import split_cohorts

PRESENTATIONS = {
    "AAA": "2013J 2014J",
    "BBB": "2013B 2013J 2014B 2014J",
    "CCC": "2014B 2014J",
    "DDD": "2013B 2013J 2014B 2014J",
    "EEE": "2013J 2014B 2014J",
    "FFF": "2013B 2013J 2014B 2014J",
    "GGG": "2013J 2014B 2014J",
}
OULAD = [f"{module}_{term}" for module, terms in PRESENTATIONS.items() for term in terms.split()]


def held(roles, role):
    return [name for name in roles if roles[name] == role]


def test_oulad_is_split_as_documented_whatever_its_order():
    roles = split_cohorts(OULAD[::-1])
    assert held(roles, "test") == ["CCC_2014J", "DDD_2013J", "EEE_2014B"]
    assert held(roles, "validation") == ["DDD_2014B", "FFF_2013J", "FFF_2014B"]
    assert len(held(roles, "training")) == 16


@pytest.mark.parametrize("names", [["a", "b", "c"], ["CCC_2014J", "DDD_2013J", "EEE_2014B"]])
def test_three_cohorts_get_a_role_each(names):
    assert Counter(split_cohorts(names).values()) == {"training": 1, "validation": 1, "test": 1}


def test_two_cohorts_are_refused():
    with pytest.raises(NesyDropError, match="three finished cohorts"):
        split_cohorts(["a", "b"])
