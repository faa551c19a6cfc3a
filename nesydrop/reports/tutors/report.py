"""A cohort's report.html: a summary, the list, and a card for everyone on it."""

import numpy as np

from nesydrop.explain.wording import percent
from nesydrop.interventions.terms import RAISED, Intervention, Outcome, Severity, Status
from nesydrop.reports.pages import render
from nesydrop.reports.tutors.cards import LABELS, Cards, Case, embedded
from nesydrop.reports.tutors.cohort_night import CohortNight

BLOCK = 50
"""Cards are embedded in blocks, and the browser parses a block only when one of its cards is opened."""
POPULATION_DIMENSIONS = 5


def cohort_report(night: CohortNight) -> str:
    cards, course = Cards(night), night.scores.snapshot.course
    cases = [Case(*values) for values in night.cases[list(Case._fields)].itertuples(index=False)]
    students = list(zip(night.explained, cases, night.actions, strict=True))
    rows = [
        [
            student.id_student,
            student.chain.risk,
            percent(student.chain.risk, night.scores.model.preset.at_risk),
            change,
            student.reason,
            *case[:5],
        ]
        for (student, case, _), change in zip(students, _weekly_changes(night), strict=True)
    ]
    listing = {"module": course.module, "presentation": course.presentation, "raised": RAISED, "rows": rows}
    return render(
        "cohort.html",
        night=night,
        course=course,
        summary=night.summary,
        shared=embedded(cards.shared()),
        listing=embedded(listing | {"block": BLOCK}),
        blocks=[
            embedded([cards.card(*student) for student in students[start : start + BLOCK]])
            for start in range(0, len(students), BLOCK)
        ],
        raised=[student for student in students if student[1].status in RAISED],
        population=_population_shap(night),
        labels=LABELS,
        terms={"status": Status, "severity": Severity, "intervention": Intervention, "outcome": Outcome},
    )


def _weekly_changes(night: CohortNight) -> list[int | None]:
    """Points of risk gained since the trend's point before tonight, which is a week ago."""
    risks = night.trend.risks[night.cases.index]
    before = risks[:, -2] if risks.shape[1] > 1 else np.nan
    return [None if np.isnan(change) else round(100 * change) for change in (risks[:, -1] - before).tolist()]


def _population_shap(night: CohortNight) -> list[tuple[str, list[tuple[int, float]]]]:
    if night.explanations is None:
        return []
    atoms = zip(night.scores.model.preset.recipe.atoms, night.explanations.population_shap, strict=True)
    return [
        (atom.label, [(int(at), float(sizes[at])) for at in np.argsort(-sizes)[:POPULATION_DIMENSIONS]])
        for atom, sizes in atoms
    ]
