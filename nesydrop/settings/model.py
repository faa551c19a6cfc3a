"""The model and its training."""

from typing import Literal

from pydantic import Field, PositiveInt

from nesydrop.settings.section import Section


class ModelSettings(Section):
    """The model and its training."""

    preset: Literal["live", "paper"] = "live"
    """`live` forecasts from any day of a running course; `paper` is the published method."""
    seed: int = 42
    """Seeds the weights and the order of training."""
    steps: PositiveInt = 1500
    """Most optimiser steps of the `live` preset. Little data takes fewer."""
    holdout_share: float = Field(default=0.1, gt=0, lt=1)
    """Share of people, chosen by a hash of their id, whose outcomes only the gate sees."""
