"""Limits on a drop, and how its feeds are judged."""

from nesydrop.settings.section import Section


class TableSettings(Section):
    """Limits on a drop, and how its feeds are judged."""
