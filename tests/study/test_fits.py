from dataclasses import replace
from types import SimpleNamespace

import pytest

from nesydrop.settings import Settings
from nesydrop.study.design import Design
from nesydrop.study.fits import fit_key

DESIGN = Design()


def keys(design=DESIGN, version="one", **settings):
    data = SimpleNamespace(dataset=SimpleNamespace(version=version), roles={}, settings=Settings(**settings))
    return {
        "paper": fit_key(data, design.published()[0]),
        "live": fit_key(data, design.live_by_day()),
    }


@pytest.mark.parametrize(
    ("change", "retrained"),
    [
        ({"version": "two"}, {"paper", "live"}),
        ({"cohorts": {"grace_days": 1}}, {"paper", "live"}),
        ({"model": {"seed": 1}}, {"paper", "live"}),
        ({"model": {"steps": 7}}, {"live"}),
        ({"design": Design(live=replace(Design.live, width=8))}, {"live"}),
        ({"design": Design(paper=replace(Design.paper, rules=Design.paper.rules[1:]))}, {"paper"}),
        ({"operations": {"time_zone": "Europe/London"}}, set()),
    ],
)
def test_a_change_retrains_just_the_models_that_it_reaches(change, retrained):
    before, after = keys(), keys(**change)
    assert {name for name in before if before[name] != after[name]} == retrained
