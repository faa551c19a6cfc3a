"""The service report, for the head of student support."""

from nesydrop.evaluation import effect, impact
from nesydrop.evaluation.fairness import ATTRIBUTES
from nesydrop.interventions.terms import Ending, Outcome
from nesydrop.reports.pages import render


def impact_page(figures: impact.Impact) -> str:
    return render(
        "impact.html",
        impact=figures,
        headings={"week": "Week beginning", "module": "Module", **ATTRIBUTES},
        outcomes={term.value: term.label for term in (*Outcome, *Ending)},
        fewest=impact.FEWEST_PEOPLE,
        return_days=impact.RETURN_DAYS,
        fewest_in_arm=effect.FEWEST_IN_ARM,
        worthwhile=effect.WORTHWHILE,
    )
