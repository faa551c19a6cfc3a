"""Where drops arrive, when nights run, and what is kept."""

from nesydrop.settings.section import Section


class OperationSettings(Section):
    """Where drops arrive, when nights run, and what is kept."""
