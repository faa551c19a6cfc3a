"""Students' cards: the values that templates/tutors/card.js draws, and one student's view in the terminal."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from nesydrop.explain.wording import percent, spoken
from nesydrop.interventions.terms import Intervention, Outcome, Queue, Severity, Status
from nesydrop.reports.cohort_data import Card, CohortData, Student
from nesydrop.reports.pages import render

LABELS = {term.value: term.label for terms in (Intervention, Severity, Status, Outcome) for term in terms}
CHECK_IN_STEP = "Ask whether they are still with us"
ISO_DATE = re.compile(r"(?:(?<= on )|(?<= since ))\d{4}-\d\d-\d\d")
Values = dict[str, Any]


class CohortCards:
    """A cohort as its pages hold it: what all students share, once, and each student's row and card."""

    def __init__(self, data: CohortData) -> None:
        self.data = data
        self.students = {student.id_student: student for student in (*data.cards, *data.others)}
        pieces = (piece[:2] for student in self.students.values() for piece in student.work)
        self.pieces = {piece: at for at, piece in enumerate(dict.fromkeys(pieces))}

    @cached_property
    def shared(self) -> Values:
        data = self.data
        course, summary, usual = data.course, data.summary, data.usual_active_days
        return {
            "name": f"{course.module} {course.presentation}",
            "module": course.module,
            "presentation": course.presentation,
            "night": f"{spoken(summary.as_of)} {summary.as_of.year}",
            "enrolled": summary.enrolled,
            "starter": summary.starter,
            "doubts": [atom.label for atom in data.atoms if atom.is_widespread],
            "atoms": [[atom.label, atom.definition, atom.applies] for atom in data.atoms],
            "rules": [[body, round(weight, 4)] for _, body, weight in data.rules],
            "bias": round(data.bias, 4),
            "weeks": [spoken(course.date_of(summary.day - 7 * back)) for back in reversed(range(len(usual)))],
            "usual": [round(days, 1) for days in usual],
            "usualOf": "On-track classmates"
            if summary.at_risk < summary.enrolled
            else "Classmates at least risk",
            "trend": [[point.day, spoken(course.date_of(point.day))] for point in summary.trend],
            "work": list(self.pieces),
        }

    def row(self, student: Student) -> Values:
        """What the list shows and searches. It begins with the identifier, and leaves out what is empty."""
        values = {
            "id": student.id_student,
            "name": student.name,
            "email": student.email,
            "tutor": student.tutor,
            "risk": self._percent(student.risk),
            "rank": student.rank,
        }
        if isinstance(student, Card):
            case = student.case
            since = case.raised_on or case.opened_on
            values |= case.model_dump(include={"priority", "status", "raised", "queue", "open", "overdue"})
            values |= {
                "why": re.split(r"(?<=\.) (?=[A-Z])", student.reason)[0],
                "step": CHECK_IN_STEP if case.queue == Queue.CHECK_IN else LABELS.get(case.intervention),
                "severity": case.severity,
                "age": case.open and since and (self.data.summary.as_of - since).days,
                "opted_out": student.action is None,
            }
        else:
            signs = [
                atom.label for atom, holds in zip(self.data.atoms, student.observed, strict=True) if holds
            ]
            standing = "Not at risk" if student.risk < self.data.threshold else "Not on tonight's list"
            values["why"] = ". ".join([standing, *signs]) + "."
        return {key: value for key, value in values.items() if value}

    def card(self, student: Student) -> Values:
        values: Values = {
            "weeks": student.active_days,
            "work": [[self.pieces[name, url], due, state] for name, url, due, state in student.work],
            "observed": [int(holds) for holds in student.observed],
            "contacts": [contact.model_dump() for contact in student.contacts],
        }
        return values | self._explanation(student) if isinstance(student, Card) else values

    def _explanation(self, card: Card) -> Values:
        """Without an action there is no plan either: nobody should contact this student."""
        values: Values = {
            "reason": card.reason,
            "note": ISO_DATE.sub(lambda day: spoken(date.fromisoformat(day[0])), card.case.status_note),
            "order": card.priority_note,
            "trend": [None if risk is None else self._percent(risk) for risk in card.trend],
            "forecast": [percent(chance, 1) for chance in card.forecast],
            "missesNext": card.misses_next and percent(card.misses_next, 1),
            "strengths": [round(strength, 4) for strength in card.strengths],
            "lime": [[bar.label, round(bar.weight, 3), bar.value, bar.typical] for bar in card.lime],
            "shap": [
                [round(base, 2), round(output, 2), *([at, round(value, 2)] for at, value in largest)]
                for base, output, largest in card.shap
            ],
        }
        if card.action:
            peers = [(peer, self.students.get(peer)) for peer in card.action.peers]
            values |= {
                "action": card.action.model_dump(exclude={"peers"}),
                "peers": [
                    [id_student, peer.name if peer else ""]
                    for id_student, peer in peers
                    if not card.tutor or (peer and peer.tutor == card.tutor)
                ],
                "plan": card.plan.steps,
                "outlook": card.plan.outlook,
            }
        return values

    def _percent(self, risk: float) -> int:
        return int(percent(risk, self.data.threshold).removesuffix("%"))


def embedded(values: Any) -> Markup:
    """JSON on one line, which is safe inside a script element."""
    return htmlsafe_json_dumps(values, separators=(",", ":"), allow_nan=False)


def student_text(data: CohortData) -> str:
    """The first card, for a terminal."""
    card = data.cards[0]
    rules = [
        (name, strength, weight, strength * weight)
        for (name, _, weight), strength in zip(data.rules, card.strengths, strict=True)
    ]
    rules.sort(key=lambda rule: -rule[3])
    shown = partial(percent, threshold=data.threshold)
    return render(
        "tutors/student.txt", data=data, student=card, rules=rules, labels=LABELS, percent=shown, zip=zip
    )


def write_student_page(data: CohortData, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render("tutors/student.html", data=data, cards=cards_html([data])), encoding="utf-8")


def cards_html(cohorts: Sequence[CohortData]) -> Markup:
    """Their cards with the style and script, to be placed once in a page."""
    pairs = [
        (cohort.row(card) | {"cohort": cohort.shared | {"labels": LABELS}}, cohort.card(card))
        for cohort in map(CohortCards, cohorts)
        for card in cohort.data.cards
    ]
    return Markup(render("tutors/cards.html", cards=embedded(pairs)))
