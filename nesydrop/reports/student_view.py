"""One student's full explanation, for the terminal or as a card."""

from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from nesydrop.explain.plan import percent
from nesydrop.explain.results import Explanation
from nesydrop.interventions.action import Action
from nesydrop.reports.cards import LABELS, LIME_BARS, SHAP_DIMENSIONS, Cards, Case, embedded
from nesydrop.reports.cohort_night import CohortNight
from nesydrop.reports.pages import render


def student_text(night: CohortNight, student: Explanation) -> str:
    case, action = _case_and_action(night, student)
    return render(
        "student.txt",
        night=night,
        student=student,
        case=case,
        action=action,
        grounds=Cards(night).grounds(case),
        lime=student.lime[:LIME_BARS],
        dimensions=SHAP_DIMENSIONS,
        labels=LABELS,
        percent=percent,
    )


def write_student_page(night: CohortNight, student: Explanation, path: Path) -> None:
    page = render("student.html", night=night, student=student, cards=cards_html([(night, student)]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def cards_html(students: Sequence[tuple[CohortNight, Explanation]]) -> Markup:
    """Cards with their style and script, to be placed once in a page."""
    pairs = []
    for night, student in students:
        cards = Cards(night)
        pairs.append((cards.shared(), cards.card(student, *_case_and_action(night, student))))
    return Markup(render("cards.html", cards=embedded(pairs)))


def _case_and_action(night: CohortNight, student: Explanation) -> tuple[Case, Action | None]:
    if student.id_student in night.opted_out:
        return Case(), None
    if student.row not in night.cases.index:
        return Case(), Action.plain("No intervention: the student is not on this night's list.")
    case = Case(*night.cases.loc[student.row, list(Case._fields)].tolist())
    # Only the night's caseload knows what staff have already done.
    case = case._replace(priority=int(case.priority))
    if night.caseload is None:
        case = case._replace(priority=0, status="", status_note="")
    return case, night.content.of(student.row, student.plan)
