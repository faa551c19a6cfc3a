"""When drift and lost accuracy raise an alert."""

from nesydrop.settings.section import Section


class MonitorSettings(Section):
    """When drift and lost accuracy raise an alert."""
