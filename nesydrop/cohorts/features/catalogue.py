"""Every feature by name, and the sets that the presets use."""

from nesydrop.cohorts.features.attainment import ATTAINMENT, ATTAINMENT_FOR_ATOMS
from nesydrop.cohorts.features.background import BACKGROUND
from nesydrop.cohorts.features.engagement import ENGAGEMENT, ENGAGEMENT_FOR_ATOMS

_INPUTS = (*BACKGROUND, *ENGAGEMENT, *ATTAINMENT)
FEATURES = {
    feature.name: feature.where_measurable()
    for feature in (*_INPUTS, *ENGAGEMENT_FOR_ATOMS, *ATTAINMENT_FOR_ATOMS)
}

LIVE_FEATURES = tuple(feature.name for feature in _INPUTS if feature.topic != "protected")

PAPER_FEATURES = (
    *("gender", "disability", "education", "age_band", "imd_band", "attempts", "credits"),
    *("clicks", "active_days", "click_span", "click_rate"),
    *("mean_mark", "submissions", "last_mark"),
    *("forum_clicks", "forum_days"),
)
"""Dimensions 0 to 15 of the paper's section 3.2.2. Its five atoms follow them."""
