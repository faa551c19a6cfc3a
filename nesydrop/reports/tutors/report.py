"""A cohort's report.html: a summary, the list, and a card for everyone on it."""

from nesydrop.interventions.terms import RAISED, Intervention, Outcome, Severity, Status
from nesydrop.reports.cohort_data import Card, CohortData
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.cards import LABELS, card_values, case_values, embedded, shared_values

BLOCK = 50
"""Cards are embedded in blocks, and the browser parses a block only when one of its cards is opened."""


def cohort_report(data: CohortData) -> str:
    course, cards = data.course, [card_values(card, data.threshold) for card in data.cards]
    rows = [
        [
            card.id_student,
            card.risk,
            values["risk"],
            _weekly_change(card),
            card.reason,
            *case_values(card.case),
        ]
        for card, values in zip(data.cards, cards, strict=True)
    ]
    listing = {"module": course.module, "presentation": course.presentation, "raised": RAISED, "rows": rows}
    return render(
        "cohort.html",
        data=data,
        course=course,
        summary=data.summary,
        shared=embedded(shared_values(data)),
        listing=embedded(listing | {"block": BLOCK}),
        blocks=[embedded(cards[start : start + BLOCK]) for start in range(0, len(cards), BLOCK)],
        labels=LABELS,
        terms={"status": Status, "severity": Severity, "intervention": Intervention, "outcome": Outcome},
    )


def _weekly_change(card: Card) -> int | None:
    """Points of risk gained since the trend's point before tonight, which is a week ago."""
    before = [None, *card.trend][-2]
    return None if before is None else round(100 * (card.risk - before))
