"""Gathering a cohort's finished data from its scores, its caseload and their explanations."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from nesydrop.cohorts import rowwise
from nesydrop.cohorts.snapshot import Timeline, cut
from nesydrop.explain.explanations import explain_cohort
from nesydrop.explain.results import Explanation
from nesydrop.interventions.actions import Action, Actions
from nesydrop.interventions.routing import COLLAPSE, NEVER_STARTED
from nesydrop.interventions.terms import Basis, Intervention, Severity, Status, Term
from nesydrop.model.scoring import Scores, on_track, score_snapshot
from nesydrop.reports.cohort_data import Card, CohortData, CohortSummary, TrendPoint
from nesydrop.settings import Settings
from nesydrop.settings.caseload import CaseloadSettings

DAYS_BACK = (42, 28, 14, 7)
LIME_BARS = 6
SHAP_DIMENSIONS = 3
POPULATION_DIMENSIONS = 5
NOT_LISTED = "No intervention: the student is not on this night's list."


def earlier_risks(scores: Scores, timeline: Timeline) -> dict[int, pd.Series]:
    """Risks by day and student. They are tonight's model's, so a new champion is no change in students."""
    snapshots = (cut(timeline, day) for back in DAYS_BACK if (day := scores.snapshot.day - back) >= 0)
    return {past.day: _risks(score_snapshot(scores.model, past)) for past in snapshots if len(past.students)}


def cases_by_row(scores: Scores, caseload: pd.DataFrame, opted_out: Collection[str]) -> pd.DataFrame:
    """The cohort's caseload without those who have opted out, indexed by row of `scores`."""
    rows = pd.Index(scores.snapshot.students.id_student).get_indexer(caseload.id_student)
    return caseload.set_axis(rows)[(rows >= 0) & ~caseload.id_student.isin(opted_out).to_numpy()]


def listed_students(
    scores: Scores,
    caseload: pd.DataFrame,
    earlier: Mapping[int, pd.Series],
    opted_out: frozenset[str],
    settings: Settings,
    model_version: str,
    data_version: str,
) -> CohortData:
    """The cohort's data with a card for everyone in its caseload."""
    cases, explanations = cases_by_row(scores, caseload, opted_out), explain_cohort(scores, settings.explain)
    actions = Actions(scores, cases, opted_out, settings.caseload.peer_limit)
    explained = [explanations.students[row] for row in cases.index]
    data = cohort_data(scores, cases, actions, explained, settings.caseload, earlier, opted_out)
    largest = [
        [(at, float(sizes[at])) for at in np.argsort(-sizes)[:POPULATION_DIMENSIONS].tolist()]
        for sizes in explanations.population_shap
    ]
    return data.model_copy(
        update={"population_shap": largest, "model_version": model_version, "data_version": data_version}
    )


def cohort_data(
    scores: Scores,
    cases: pd.DataFrame,
    actions: Actions,
    explained: Iterable[Explanation],
    settings: CaseloadSettings,
    earlier: Mapping[int, pd.Series],
    opted_out: Collection[str] = (),
) -> CohortData:
    """It has a card for each student `explained`. `cases` are indexed by row of `scores`."""
    snapshot, preset, deadlines = scores.snapshot, scores.model.preset, actions.deadlines
    labels = {atom.name: atom.label for atom in preset.recipe.atoms}
    by_day = {**earlier, snapshot.day: _risks(scores)}
    trends = np.column_stack([risks.reindex(by_day[snapshot.day].index) for risks in by_day.values()])
    active_days, by_row = _active_days_by_week(scores), cases.to_dict("index")
    due_by_next = ~np.isnan(deadlines.days) & ((deadlines.days > snapshot.day).cumsum() <= 1)

    def card(student: Explanation) -> Card:
        row, case = student.row, by_row.get(student.row, {})
        action = actions.of(row, student.plan) if case else Action.plain(NOT_LISTED)
        return Card.model_validate(
            {
                "id_student": student.id_student,
                "risk": student.chain.risk,
                "reason": student.reason,
                "case": case,
                "grounds": _grounds(case, labels),
                "action": None if student.id_student in opted_out else action,
                "plan": student.plan,
                "active_days": active_days[row].tolist(),
                "trend": [None if np.isnan(risk) else risk for risk in trends[row].tolist()],
                "work": _work(scores, row, due_by_next),
                "observed": scores.observed[row].tolist(),
                "forecast": scores.forecast[row].tolist(),
                "strengths": scores.strengths[row].tolist(),
                "lime": student.lime[:LIME_BARS],
                "shap": [(atom.base, atom.output, atom.top(SHAP_DIMENSIONS)) for atom in student.shap],
            }
        )

    def counts(column: str, terms: type[Term]) -> dict[str, int]:
        return {term.value: sum(case.get(column) == term for case in by_row.values()) for term in terms}

    course = snapshot.course
    return CohortData(
        course=course,
        summary=CohortSummary(
            cohort=course.name,
            as_of=course.date_of(snapshot.day),
            day=snapshot.day,
            length=course.length,
            enrolled=len(snapshot.students),
            at_risk=scores.at_risk.sum(),
            capacity=settings.capacity_of(course.module, course.presentation) or int(cases.raised.sum()),
            statuses=counts("status", Status),
            severities=counts("severity", Severity),
            interventions=counts("intervention", Intervention),
            trend=[
                TrendPoint(day=day, enrolled=len(risks), at_risk=(risks >= preset.at_risk).sum())
                for day, risks in by_day.items()
            ],
        ),
        threshold=preset.at_risk,
        cool_down_days=settings.cool_down_days,
        atoms=list(labels.values()),
        rules=[
            (rule.name, [list(labels).index(atom) for atom in rule.body], weight)
            for rule, weight in zip(preset.rules, scores.weights.tolist(), strict=True)
        ],
        bias=scores.bias,
        assessments=list(zip(deadlines.names, deadlines.dates, strict=True)),
        usual_active_days=np.nan_to_num(rowwise.mean(active_days[on_track(scores)].T.astype(float))).tolist(),
        cards=list(map(card, explained)),
    )


def _risks(scores: Scores) -> pd.Series:
    return pd.Series(scores.risk, scores.snapshot.students.id_student)


def _grounds(case: Mapping[str, str], labels: dict[str, str]) -> str:
    labels = labels | {
        COLLAPSE: "disengagement from the site, the work and the forum",
        NEVER_STARTED: "no login ever, and a missed deadline",
    }
    chosen = "a forecast, not yet a fact" if case.get("basis") == Basis.FORECAST else "what has happened"
    return f"Chosen on {chosen}: {labels[case['trigger']].lower()}." if case else ""


def _work(scores: Scores, row: int, due_by_next: np.ndarray) -> list[str]:
    work, banked = scores.measures.coursework, scores.snapshot.work.banked

    def state(piece: int) -> str:
        if not work.submitted[row, piece]:
            return "Missed" if work.missed[row, piece] else "Not in yet" if due_by_next[piece] else ""
        if np.isnan(mark := work.score[row, piece]):
            return "Handed in"
        return f"{'Carried over' if banked[row, piece] else 'Mark'}: {mark:.0f}"

    return [state(piece) for piece in range(len(due_by_next))]


def _active_days_by_week(scores: Scores) -> np.ndarray:
    days = (scores.snapshot.day // 7 + 2) * 7
    active = scores.measures.activity.by_day[:, -days:] > 0
    active = np.pad(active, ((0, 0), (days - active.shape[1], 0)))
    return active.reshape(len(active), days // 7, 7).sum(axis=2)
