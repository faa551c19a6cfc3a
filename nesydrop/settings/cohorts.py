"""What counts as known, and as missed, on a given day."""

from pydantic import NonNegativeInt

from nesydrop.settings.section import Section


class CohortSettings(Section):
    """What counts as known, and as missed, on a given day."""

    marking_days: NonNegativeInt = 14
    """Days until a tutor's mark is known, where studentAssessment has no date_marked column."""
    grace_days: NonNegativeInt = 5
    """Days after a deadline before unsubmitted work counts as missed."""
