"""What a tutor is asked to do for one student."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Action:
    text: str
    """Complete in itself: the `action` column of interventions.csv."""
    lead: str
    """The same without the details that the table gives."""
    heading: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    """A table of the details, under `heading`."""
    message: str = ""
    """A draft addressed to the student. It never mentions risk or the model."""

    @classmethod
    def plain(cls, text: str) -> "Action":
        return cls(text, text)
