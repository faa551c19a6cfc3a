"""How many students staff are asked to contact, and how often."""

from nesydrop.settings.section import Section


class CaseloadSettings(Section):
    """How many students staff are asked to contact, and how often."""
