"""How explanations and plans are made."""

from nesydrop.settings.section import Section


class ExplainSettings(Section):
    """How explanations and plans are made."""
