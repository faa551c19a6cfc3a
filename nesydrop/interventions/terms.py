"""The interventions, severities, statuses and outcomes, each with the words that tutors see."""

from enum import StrEnum
from typing import Self


class Term(StrEnum):
    """Exported as its value, and shown as its label."""

    label: str

    def __new__(cls, value: str, label: str = "") -> Self:
        term = str.__new__(cls, value)
        term._value_, term.label = value, label
        return term


class Intervention(Term):
    ESCALATION = "instructor_escalation", "Escalate to the instructor"
    SCORE_SUPPORT = "score_support", "Support with marks"
    RESOURCES = "resource_recommendation", "Help to catch up"
    REENGAGEMENT = "vle_reengagement", "Invite back to the site"
    PEERS = "peer_matching", "Introduce to peers"


class Severity(Term):
    """From least to most."""

    GENTLE = "gentle", "Gentle"
    STANDARD = "standard", "Standard"
    URGENT = "urgent", "Urgent"


class Basis(Term):
    OBSERVED = "observed", "On what has happened"
    FORECAST = "forecast", "On the model's forecast"


class Queue(Term):
    TUTOR = "tutor", "For a tutor"
    CHECK_IN = "check_in", "Check-in"


class Status(Term):
    NEW = "new", "New"
    ESCALATED = "escalated", "Escalated"
    FOLLOW_UP = "follow_up", "Follow up"
    CONTINUING = "continuing", "Continuing"
    CHECK_IN = "check_in", "Check in"
    RECENTLY_CONTACTED = "recently_contacted", "Recently contacted"
    DISMISSED = "dismissed", "Dismissed"
    OTHER_MODULE = "other_module", "With another module"
    OVER_CAPACITY = "over_capacity", "Waiting for a place"


class Outcome(Term):
    """What staff record."""

    CONTACTED = "contacted", "Contacted"
    NO_REPLY = "no_reply", "No reply"
    REFERRED = "referred", "Referred"
    DISMISSED = "dismissed", "Dismissed"
    OPTED_OUT = "opted_out", "Opted out"
    OPTED_IN = "opted_in", "Opted back in"
    UNDO = "undo", "Undone"


class Ending(Term):
    """How a case ends when no `Outcome` has ended it."""

    RECOVERED = "recovered", "No longer at risk"
    CAME_BACK = "came_back", "Came back"
    LEFT = "left", "Left"
    COURSE_ENDED = "course_ended", "Course ended"
    LAPSED = "lapsed", "Lapsed"


RAISED = (Status.NEW, Status.ESCALATED, Status.FOLLOW_UP)
"""The statuses that ask a tutor to act tonight, and that count against the capacity."""

REACHED = (Outcome.CONTACTED, Outcome.REFERRED)

SEVERITY_RANK = {severity.value: rank for rank, severity in enumerate(Severity)}
