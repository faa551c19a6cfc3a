"""Everything that is reported of one cohort on one night.

Earlier days are scored again with tonight's model, so a new champion does not show as a change in students.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from nesydrop.cohorts.snapshot import build_timeline, cut
from nesydrop.explain.results import Explanation, Explanations
from nesydrop.interventions.actions import Action, Actions
from nesydrop.interventions.caseload import plan_caseload
from nesydrop.interventions.routing import route
from nesydrop.interventions.terms import Intervention, Severity, Status, Term
from nesydrop.model.scoring import AT_RISK, Scores, score_snapshot
from nesydrop.reports.tutors.index import CohortSummary, TrendPoint
from nesydrop.settings.caseload import CaseloadSettings
from nesydrop.tables.dataset import CohortTables

DAYS_BACK = (42, 28, 14, 7)


@dataclass(frozen=True)
class RiskTrend:
    points: list[TrendPoint]
    """Of everyone enrolled on each day. Tonight is the last."""
    risks: np.ndarray
    """Tonight's students by points, NaN before they registered."""


def risk_trend(scores: Scores, tables: CohortTables | None) -> RiskTrend:
    """Without `tables`, tonight is the only point."""
    tonight, by_day = scores.snapshot.day, {}
    if tables is not None:
        timeline = build_timeline(tables, scores.model.cohort_settings)
        for day in (tonight - back for back in DAYS_BACK if back <= tonight):
            if len((snapshot := cut(timeline, day)).students):
                by_day[day] = _risks(score_snapshot(scores.model, snapshot))
    by_day[tonight] = _risks(scores)
    return RiskTrend(
        [
            TrendPoint(day=day, enrolled=len(risk), at_risk=(risk >= AT_RISK).sum())
            for day, risk in by_day.items()
        ],
        np.column_stack([risk.reindex(by_day[tonight].index) for risk in by_day.values()]),
    )


def _risks(scores: Scores) -> pd.Series:
    return pd.Series(scores.risk, scores.snapshot.students.id_student)


ROUNDING = 1e-3


@dataclass(frozen=True, kw_only=True)
class CohortNight:
    scores: Scores
    explanations: Explanations | None = None
    """The cohort's files need them. One student's view brings its own."""
    caseload: pd.DataFrame | None = None
    """From `plan_caseload`. Without it, the cohort is planned alone and with no memory."""
    opted_out: frozenset[str] = frozenset()
    settings: CaseloadSettings = field(default_factory=CaseloadSettings)
    model_version: str = ""
    data_version: str = ""
    tables: CohortTables | None = None
    """For the risk trend."""

    @property
    def as_of(self) -> date:
        return self.scores.snapshot.course.date_of(self.scores.snapshot.day)

    @cached_property
    def routes(self) -> pd.DataFrame:
        return route(self.scores)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """At-risk students who have not opted out, in priority order, indexed by row of `scores`."""
        course = self.scores.snapshot.course
        routes = self.routes[~self.routes.id_student.isin(self.opted_out)]
        cases = plan_caseload([routes], self.as_of, None, None, self.settings).set_index("id_student")
        if self.caseload is not None:
            here = self.caseload.code_module.eq(course.module)
            planned = self.caseload[here & self.caseload.code_presentation.eq(course.presentation)]
            # Another machine may have planned the night, and rounded someone to just under the line.
            cases = cases[cases.index.isin(planned.id_student) | (cases.risk < AT_RISK + ROUNDING)]
            cases = cases.assign(status=Status.OVER_CAPACITY.value, status_note="", raised=False)
            cases["priority"] = range(1, len(cases) + 1)
            cases.update(planned.set_index("id_student")[["status", "status_note", "raised"]])
        rows = pd.Series(routes.index, routes.id_student)
        return cases.reset_index().set_axis(rows[cases.index].to_numpy())

    @cached_property
    def explained(self) -> list[Explanation]:
        """Those of `cases`, in its order."""
        if self.explanations is None:
            raise ValueError("A cohort's files need its explanations.")
        return [self.explanations.students[row] for row in self.cases.index]

    @cached_property
    def content(self) -> Actions:
        return Actions(self.scores, self.cases, self.opted_out, self.settings.peer_limit)

    @cached_property
    def actions(self) -> list[Action]:
        """Those of `cases`, in its order."""
        return [self.content.of(student.row, student.plan) for student in self.explained]

    @cached_property
    def trend(self) -> RiskTrend:
        return risk_trend(self.scores, self.tables)

    @cached_property
    def summary(self) -> CohortSummary:
        snapshot = self.scores.snapshot
        return CohortSummary(
            cohort=snapshot.course.name,
            as_of=self.as_of,
            day=snapshot.day,
            length=snapshot.course.length,
            enrolled=len(snapshot.students),
            at_risk=self.scores.at_risk.sum(),
            capacity=self.settings.capacity_of(snapshot.course.module, snapshot.course.presentation),
            statuses=_counts(self.cases.status, Status),
            severities=_counts(self.cases.severity, Severity),
            interventions=_counts(self.cases.intervention, Intervention),
            trend=self.trend.points,
        )


def _counts(values: pd.Series, terms: type[Term]) -> dict[str, int]:
    return {term.value: int((values == term).sum()) for term in terms}
