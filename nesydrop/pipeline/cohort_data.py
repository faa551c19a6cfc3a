"""Gathering a cohort's finished data from its scores, its caseload and their explanations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nesydrop.cohorts import rowwise
from nesydrop.explain.explanations import explain_cohort
from nesydrop.explain.results import Explanation
from nesydrop.explain.situation import Situations
from nesydrop.explain.wording import spoken
from nesydrop.interventions.actions import Action, Actions
from nesydrop.interventions.contacts import standing
from nesydrop.interventions.priority import priority_sentence
from nesydrop.interventions.terms import Intervention, Queue, Severity, Status, Term
from nesydrop.model.scoring import Scores, on_track
from nesydrop.pipeline.trend import risks_by_student
from nesydrop.reports.cohort_data import (
    Card,
    CaseCounts,
    CohortData,
    CohortSummary,
    Student,
    TrendPoint,
    WarningSign,
)
from nesydrop.settings import Settings

LIME_BARS = 6
SHAP_DIMENSIONS = 3
POPULATION_DIMENSIONS = 5
NOT_LISTED = "No intervention: the student is not on this night's list."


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
    roster: pd.DataFrame | None = None,
    contacts: pd.DataFrame | None = None,
) -> CohortData:
    """The cohort's data, with a card for everyone in its caseload and the facts of everyone else.

    `roster` and `contacts` are the cohort's own.
    """
    cases = cases_by_row(scores, caseload, opted_out)
    explanations = explain_cohort(scores, settings.explain, cases.index)
    actions = Actions(scores, cases, opted_out, settings.caseload.peer_limit, roster)
    explained = [explanations.students[row] for row in cases.index]
    details: dict[str, dict[str, Any]] = defaultdict(dict)
    received = defaultdict(list)
    if roster is not None:
        for person in roster[["id_student", "tutor", "name", "email"]].fillna("").to_dict("records"):
            details[person["id_student"]] = person
    if contacts is not None:
        for contact in standing(contacts).itertuples():
            details[contact.id_student].setdefault("contacts", []).append(contact)
        for contact in contacts[contacts.record_id != ""].itertuples():
            received[contact.id_student].append(contact.record_id)
    data = cohort_data(scores, cases, actions.of, explained, earlier, opted_out, details)
    largest = [
        [(at, float(sizes[at])) for at in np.argsort(-sizes)[:POPULATION_DIMENSIONS].tolist()]
        for sizes in explanations.population_shap
    ]
    return data.model_copy(
        update={
            "population_shap": largest,
            "model_version": model_version,
            "data_version": data_version,
            "time_zone": settings.operations.time_zone,
            "received": dict(received),
        }
    )


def cohort_data(
    scores: Scores,
    cases: pd.DataFrame,
    action_of: Callable[[Explanation], Action],
    explained: Iterable[Explanation],
    earlier: Mapping[int, pd.Series],
    opted_out: Collection[str] = (),
    details: Mapping[str, Mapping[str, Any]] | None = None,
) -> CohortData:
    """It has a card for each student `explained`. `cases` are indexed by row of `scores`.

    With `details`, which are more fields of `Student` by identifier, it has everyone else too.
    """
    snapshot, preset, situations = scores.snapshot, scores.model.preset, Situations(scores)
    names = [atom.name for atom in preset.recipe.atoms]
    by_day = {**earlier, snapshot.day: risks_by_student(scores)}
    trends = np.column_stack([risks.reindex(by_day[snapshot.day].index) for risks in by_day.values()])
    active_days, by_row = _active_days_by_week(scores), cases.to_dict("index")
    people, risks = snapshot.students.id_student.tolist(), scores.risk.tolist()
    ranks = ((-scores.risk).argsort(kind="stable").argsort() + 1).tolist()

    def facts(row: int) -> dict[str, Any]:
        work = [piece for piece in situations.pieces(row) if piece.state]
        return {
            "id_student": people[row],
            "risk": risks[row],
            "rank": ranks[row],
            "active_days": active_days[row].tolist(),
            "work": [(p.label, p.url, spoken(p.deadline) if p.deadline else "", p.state) for p in work],
            "observed": scores.observed[row].tolist(),
            **(details or {}).get(people[row], {}),
        }

    def card(student: Explanation) -> Card:
        row, case = student.row, by_row.get(student.row, {})
        action = action_of(student) if case else Action(NOT_LISTED)
        return Card.model_validate(
            {
                **facts(row),
                "reason": student.reason,
                "case": case,
                "priority_note": priority_sentence(scores, row) if case.get("queue") == Queue.TUTOR else "",
                "misses_next": None if np.isnan(scores.misses_next[row]) else scores.misses_next[row],
                "action": None if student.id_student in opted_out else action,
                "plan": student.plan,
                "trend": [None if np.isnan(risk) else risk for risk in trends[row].tolist()],
                "forecast": scores.forecast[row].tolist(),
                "strengths": scores.strengths[row].tolist(),
                "lime": student.lime[:LIME_BARS],
                "shap": [(atom.base, atom.output, atom.top(SHAP_DIMENSIONS)) for atom in student.shap],
            }
        )

    def counts(column: str, terms: type[Term]) -> dict[str, int]:
        return {term.value: sum(case.get(column) == term for case in by_row.values()) for term in terms}

    applicable, widespread = (
        preset.recipe.applicable(scores.measures),
        preset.recipe.widespread(scores.measures),
    )
    course, cards = snapshot.course, list(map(card, explained))
    left_out = {*opted_out, *(card.id_student for card in cards)}
    rest = () if details is None else (row for row, person in enumerate(people) if person not in left_out)
    others = [Student.model_validate(facts(row)) for row in rest]
    return CohortData(
        course=course,
        summary=CohortSummary(
            cohort=course.name,
            as_of=course.date_of(snapshot.day),
            day=snapshot.day,
            length=course.length,
            enrolled=len(snapshot.students),
            at_risk=scores.at_risk.sum(),
            statuses=counts("status", Status),
            severities=counts("severity", Severity),
            interventions=counts("intervention", Intervention),
            trend=[
                TrendPoint(day=day, enrolled=len(risks), at_risk=(risks >= preset.at_risk).sum())
                for day, risks in by_day.items()
            ],
            starter=scores.model.starter,
            **case_counts(cards, others),
        ),
        threshold=preset.at_risk,
        atoms=[
            WarningSign(
                label=atom.label,
                definition=atom.definition,
                applies=applies,
                is_widespread=atom in widespread,
            )
            for atom, applies in zip(preset.recipe.atoms, applicable, strict=True)
        ],
        rules=[
            (rule.name, [names.index(atom) for atom in rule.body], weight)
            for rule, weight in zip(preset.rules, scores.weights.tolist(), strict=True)
        ],
        bias=scores.bias,
        usual_active_days=np.nan_to_num(rowwise.mean(active_days[on_track(scores)].T.astype(float))).tolist(),
        cards=cards,
        others=others,
    )


def case_counts(cards: list[Card], others: list[Student]) -> dict[str, Any]:
    """The summary's counts of cases, in all and for each tutor."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for student in (*cards, *others):
        counts[student.tutor]["students"] += 1
    for card in cards:
        if card.case.open:
            counts[card.tutor].update(["check_ins"] if card.case.queue == Queue.CHECK_IN else ["open"])
            counts[card.tutor]["overdue"] += card.case.overdue and card.case.queue != Queue.CHECK_IN
    tutors = {tutor: CaseCounts(**counted) for tutor, counted in counts.items() if tutor}
    return {"cases": sum(tutors.values(), CaseCounts(**counts[""])), "tutors": tutors}


def _active_days_by_week(scores: Scores) -> np.ndarray:
    days = (scores.snapshot.day // 7 + 2) * 7
    active = scores.measures.activity.by_day[:, -days:] > 0
    active = np.pad(active, ((0, 0), (days - active.shape[1], 0)))
    return active.reshape(len(active), days // 7, 7).sum(axis=2)
