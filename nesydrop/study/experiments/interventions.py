"""The routing of every at-risk student (Figure 17), and a card of each kind (Figure 18)."""

from dataclasses import replace

import pandas as pd

from nesydrop.explain.explanations import explain_student
from nesydrop.explain.results import Explanation
from nesydrop.interventions.routing import NO_ROUTE, route
from nesydrop.interventions.terms import Intervention, Severity
from nesydrop.model.scoring import score_snapshot
from nesydrop.reports.cohort_night import CohortNight
from nesydrop.reports.student_view import cards_html
from nesydrop.settings.explain import ExplainSettings
from nesydrop.study.bench import Bench
from nesydrop.study.pieces import Result

CARDS = "cards.html"


def route_everyone(bench: Bench) -> Result:
    by_cohort = {scores.snapshot.course.name: route(scores, as_published=True) for scores in bench.scores()}
    routes = pd.concat(by_cohort, names=["cohort", "row"]).reset_index()
    routes["role"] = routes.cohort.map(bench.material.roles)
    counts = pd.crosstab(routes.intervention, routes.severity).reindex(
        index=[*map(str, Intervention), NO_ROUTE], columns=list(map(str, Severity)), fill_value=0
    )
    shown = [_typical(rows) for _, rows in routes[routes.intervention != NO_ROUTE].groupby("intervention")]
    (bench.folder / CARDS).write_text(cards_html([_card(bench, *case) for case in shown]), "utf-8")
    return {
        "at_risk": len(routes),
        "at_risk_held_out": int((routes.role != "training").sum()),
        "held_out": sum(bench.fits[0].predictions.role != "training"),
        "counts": counts.to_dict("index"),
        "shares": (counts.sum(axis=1) / len(routes)).to_dict(),
    }


def _typical(routes: pd.DataFrame) -> tuple[str, int]:
    """The student of median risk, from the test cohorts if they have one."""
    tested = routes[routes.role == "test"]
    ranked = (tested if len(tested) else routes).sort_values("risk")
    student = ranked.iloc[len(ranked) // 2]
    return student.cohort, int(student.row)


def _card(bench: Bench, cohort: str, row: int) -> tuple[CohortNight, Explanation]:
    """The report is for sharing, so row numbers stand in for the students' identifiers."""
    snapshot = bench.material.snapshot(cohort)
    students = snapshot.students.assign(id_student=snapshot.students.index.map("S{:05}".format))
    scores = score_snapshot(bench.fits[0].model, replace(snapshot, students=students))
    return CohortNight(scores=scores, as_published=True), explain_student(scores, row, ExplainSettings())
