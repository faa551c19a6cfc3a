"""Students' cards: the data that templates/card.js draws, and one student's view in the terminal."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from nesydrop.explain.wording import percent, spoken
from nesydrop.interventions.terms import Intervention, Severity, Status
from nesydrop.reports.cohort_data import Card, Case, CohortData
from nesydrop.reports.pages import render

LABELS = {term.value: term.label for terms in (Intervention, Severity, Status) for term in terms}


def shared_values(data: CohortData) -> dict[str, Any]:
    """What is the same on every card of a cohort. It is given once, to keep the page small."""
    course, summary, usual = data.course, data.summary, data.usual_active_days
    return {
        "cohort": course.name,
        "night": f"{spoken(summary.as_of)} {summary.as_of.year}, day {summary.day}",
        "labels": LABELS,
        "atoms": data.atoms,
        "rules": [[body, round(weight, 4)] for _, body, weight in data.rules],
        "bias": round(data.bias, 4),
        "weeks": [spoken(course.date_of(summary.day - 7 * back)) for back in reversed(range(len(usual)))],
        "usual": [round(days, 1) for days in usual],
        "usualOf": "On-track classmates"
        if summary.at_risk < summary.enrolled
        else "Classmates at least risk",
        "trend": [[point.day, spoken(course.date_of(point.day))] for point in summary.trend],
        "work": data.assessments,
    }


def card_values(card: Card, threshold: float) -> dict[str, Any]:
    """Without an action there is no plan either: nobody should contact this student."""
    action, plan, shown = card.action, card.plan, partial(percent, threshold=threshold)
    return {
        "id": card.id_student,
        "risk": shown(card.risk),
        "reason": card.reason,
        "case": [*case_values(card.case), card.grounds],
        "action": action and [action.lead, action.heading, action.rows, action.message],
        "plan": action
        and [plan.steps, plan.outlook, shown(plan.risk_after_plan), shown(plan.risk_carrying_on)],
        "weeks": card.active_days,
        "trend": [None if risk is None else int(shown(risk)[:-1]) for risk in card.trend],
        "work": card.work,
        "atoms": [
            [int(now), round(later, 3)] for now, later in zip(card.observed, card.forecast, strict=True)
        ],
        "strengths": [round(strength, 4) for strength in card.strengths],
        "lime": [[bar.label, round(bar.weight, 3), bar.value, bar.typical] for bar in card.lime],
        "shap": [
            [round(base, 2), round(output, 2), *([at, round(value, 2)] for at, value in largest)]
            for base, output, largest in card.shap
        ],
    }


def case_values(case: Case) -> list[int | str]:
    return [case.priority, case.status, case.status_note, case.severity, case.intervention]


def embedded(values: Any) -> Markup:
    """JSON that is safe inside a script element."""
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
    return render("student.txt", data=data, student=card, rules=rules, labels=LABELS, percent=shown, zip=zip)


def write_student_page(data: CohortData, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render("student.html", data=data, cards=cards_html([data])), encoding="utf-8")


def cards_html(cohorts: Sequence[CohortData]) -> Markup:
    """Their cards with the style and script, to be placed once in a page."""
    pairs = [
        (shared_values(data), card_values(card, data.threshold)) for data in cohorts for card in data.cards
    ]
    return Markup(render("cards.html", cards=embedded(pairs)))
