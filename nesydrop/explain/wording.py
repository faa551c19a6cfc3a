"""Dates, percentages, counts and lists, as they are written for tutors."""

from datetime import date


def spoken(when: date) -> str:
    return f"{when.day} {when:%b}"


def percent(probability: float, threshold: float) -> str:
    """Never a certainty, and never rounded up across the at-risk `threshold`."""
    highest = threshold - 0.01 if probability < threshold else 0.99
    return f"{min(max(probability, 0.01), highest):.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
