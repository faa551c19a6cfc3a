"""The starter: a model trained on OULAD, which serves an institution that has no model of its own yet.

Its weights are in starter_weights/, which `python scripts/build_starter.py OULAD` rebuilds.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from nesydrop.cache import checksums, content_hash
from nesydrop.model.preset import LIVE
from nesydrop.settings import Settings
from nesydrop.tables.course import Course

if TYPE_CHECKING:
    from nesydrop.model.network import NeSyDrop

FOLDER = Path(__file__).with_name("starter_weights")
PRESET = replace(LIVE, knows_modules=False)
"""Another institution's module is not OULAD's, whatever its code."""
LAST_OUTCOME = date(2015, 6, 27)
"""The end of the last course that it learned from."""
NEW_RULE_WEIGHT = -3.0
"""Before the softplus: a rule that the starter lacks begins by adding next to nothing."""


def has_starter(settings: Settings, as_of: date, courses: Iterable[Course] = ()) -> bool:
    """Whether it may be used on `as_of` and on `courses`. On anything older it would know the future."""
    return settings.model.preset == PRESET.name and min([as_of, *(c.start for c in courses)]) >= LAST_OUTCOME


def starter_key(settings: Settings) -> str:
    """Equal keys mean that `load_starter` gives the same model."""
    return content_hash(checksums(FOLDER), settings.model.at_risk, settings.cohorts)


def load_starter(settings: Settings) -> "NeSyDrop":
    """With the settings that need no outcomes. Its rules and thresholds are learned, so they stay."""
    from nesydrop.model.serialization import load_model

    model = load_model(FOLDER)
    model.preset, model.cohort_settings = (
        replace(model.preset, at_risk=settings.model.at_risk),
        settings.cohorts,
    )
    return model


def warm_start(model: "NeSyDrop", starter: "NeSyDrop") -> None:
    """Give a new `model` the starter's scaling and weights. Rules are matched by their atoms, not by name."""
    own, weights = model.state_dict(), starter.state_dict()
    known = [set(rule.body) for rule in starter.preset.rules]
    raw, drift = own["rules.raw_weights"].fill_(NEW_RULE_WEIGHT), own["rules.drift"]
    drift[-1] = weights["rules.drift"][-1]
    for place, rule in enumerate(model.preset.rules):
        if set(rule.body) in known:
            source = known.index(set(rule.body))
            raw[place], drift[place] = weights["rules.raw_weights"][source], weights["rules.drift"][source]
    kept = ("rules.raw_weights", "rules.drift", "encoder.module_offsets.weight")
    model.load_state_dict(weights | {name: own[name] for name in kept})
