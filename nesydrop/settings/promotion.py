"""The gate that a challenger must pass to become champion."""

from nesydrop.settings.section import Section


class PromotionSettings(Section):
    """The gate that a challenger must pass to become champion."""
