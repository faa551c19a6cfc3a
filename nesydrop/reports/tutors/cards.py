"""Students' cards: the data that templates/card.js draws, and one student's view in the terminal."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from nesydrop.cohorts import rowwise
from nesydrop.explain.results import Explanation
from nesydrop.explain.wording import percent, spoken
from nesydrop.interventions.actions import Action
from nesydrop.interventions.routing import COLLAPSE, NEVER_STARTED
from nesydrop.interventions.terms import Basis, Intervention, Severity, Status
from nesydrop.model.scoring import on_track
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.cohort_night import CohortNight

LIME_BARS = 6
SHAP_DIMENSIONS = 3
LABELS = {term.value: term.label for terms in (Intervention, Severity, Status) for term in terms}


class Case(NamedTuple):
    """A student's place in the caseload. It is empty for someone who is not listed."""

    priority: int = 0
    status: str = ""
    status_note: str = ""
    severity: str = ""
    intervention: str = ""
    basis: str = ""
    trigger: str = ""


class Cards:
    """What is the same on every card of a cohort is in `shared`, to keep the page small."""

    def __init__(self, night: CohortNight) -> None:
        self.night = night
        self.scores = night.scores
        self.percent = partial(percent, threshold=night.scores.model.preset.at_risk)
        self.atom_labels = {atom.name: atom.label for atom in night.scores.model.preset.recipe.atoms}
        self.active_days = _active_days_by_week(
            night.scores.measures.activity.by_day, self.scores.snapshot.day
        )
        ahead = night.content.deadlines.days > self.scores.snapshot.day
        self.current = ~np.isnan(night.content.deadlines.days) & (ahead.cumsum() <= 1)
        """The assessments due so far, and the next."""

    def shared(self) -> dict[str, Any]:
        course, day, deadlines = (
            self.scores.snapshot.course,
            self.scores.snapshot.day,
            self.night.content.deadlines,
        )
        usual = rowwise.mean(self.active_days[on_track(self.scores)].T.astype(float))
        return {
            "cohort": course.name,
            "night": f"{spoken(self.night.as_of)} {self.night.as_of.year}, day {day}",
            "labels": LABELS,
            "atoms": list(self.atom_labels.values()),
            "rules": [
                [[list(self.atom_labels).index(atom) for atom in rule.body], round(weight, 4)]
                for rule, weight in zip(
                    self.scores.model.preset.rules, self.scores.weights.tolist(), strict=True
                )
            ],
            "bias": round(self.scores.bias, 4),
            "weeks": [spoken(course.date_of(day - 7 * back)) for back in reversed(range(len(usual)))],
            "usual": np.nan_to_num(usual).round(1).tolist(),
            "usualOf": "Classmates at least risk" if self.scores.at_risk.all() else "On-track classmates",
            "trend": [[point.day, spoken(course.date_of(point.day))] for point in self.night.trend.points],
            "work": list(zip(deadlines.names, deadlines.dates, strict=True)),
        }

    def card(self, student: Explanation, case: Case, action: Action | None) -> dict[str, Any]:
        """Without an action there is no plan either: nobody should contact this student."""
        row, plan, percent = student.row, student.plan, self.percent
        return {
            "id": student.id_student,
            "risk": percent(student.chain.risk),
            "reason": student.reason,
            "case": [*case[:5], self.grounds(case)],
            "action": action and [action.lead, action.heading, action.rows, action.message],
            "plan": action
            and [plan.steps, plan.outlook, percent(plan.risk_after_plan), percent(plan.risk_carrying_on)],
            "weeks": self.active_days[row].tolist(),
            "trend": [
                None if np.isnan(risk) else int(percent(risk)[:-1]) for risk in self.night.trend.risks[row]
            ],
            "work": self._work(row),
            "atoms": [[int(atom.observed), round(atom.forecast, 3)] for atom in student.chain.atoms],
            "strengths": self.scores.strengths[row].round(4).tolist(),
            "lime": [
                [bar.label, round(bar.weight, 3), bar.value, bar.typical] for bar in student.lime[:LIME_BARS]
            ],
            "shap": [
                [round(atom.base, 2), round(atom.output, 2)]
                + [[dimension, round(value, 2)] for dimension, value in atom.top(SHAP_DIMENSIONS)]
                for atom in student.shap
            ],
        }

    def grounds(self, case: Case) -> str:
        """Why this intervention was chosen."""
        if not case.trigger:
            return ""
        special = {
            COLLAPSE: "disengagement from the site, the work and the forum",
            NEVER_STARTED: "no login ever, and a missed deadline",
        }
        trigger = (self.atom_labels | special)[case.trigger].lower()
        if case.basis == Basis.FORECAST:
            return f"Chosen on a forecast, not yet a fact: {trigger}."
        return f"Chosen on what has happened: {trigger}."

    def _work(self, row: int) -> list[str]:
        """The state of each piece, in a word or two. Empty for later work that is not in."""
        work, banked = self.scores.measures.coursework, self.scores.snapshot.work.banked

        def state(piece: int) -> str:
            if not work.submitted[row, piece]:
                return "Missed" if work.missed[row, piece] else "Not in yet" if self.current[piece] else ""
            if np.isnan(mark := work.score[row, piece]):
                return "Handed in"
            return f"{'Carried over' if banked[row, piece] else 'Mark'}: {mark:.0f}"

        return [state(piece) for piece in range(len(self.current))]


def embedded(data: Any) -> Markup:
    """JSON that is safe inside a script element."""
    return htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)


def _active_days_by_week(by_day: np.ndarray, day: int) -> np.ndarray:
    """Students by weeks, from the week before the start. The last week ends on `day`."""
    days = (day // 7 + 2) * 7
    active = by_day[:, -days:] > 0
    active = np.pad(active, ((0, 0), (days - active.shape[1], 0)))
    return active.reshape(len(active), days // 7, 7).sum(axis=2)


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
        percent=Cards(night).percent,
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
