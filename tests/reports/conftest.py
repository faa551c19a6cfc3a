from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import pytest

from nesydrop.cohorts.snapshot import build_timeline
from nesydrop.interventions.caseload import decide
from nesydrop.interventions.cases import Ledger
from nesydrop.interventions.contacts import as_contacts
from nesydrop.model.scoring import Scores, score_cohort
from nesydrop.pipeline.candidates import candidates
from nesydrop.pipeline.cohort_data import case_counts, listed_students
from nesydrop.pipeline.cohort_night import score_rows
from nesydrop.pipeline.trend import earlier_risks
from nesydrop.reports.cohort_files import write_interventions, write_scores
from nesydrop.reports.tutors.report import cohort_pages
from nesydrop.settings import Settings
from nesydrop.tables.dataset import CohortTables

QUICK = Settings().changed("explain", lime_samples=64, shap_background=20).changed("caseload", capacity=25)
MARKUP = "=</script><i id=injected>\"A'&"
ANN, BO = "Ann <i id=injected> 100%/#", "Bo"


@dataclass(frozen=True)
class Night:
    """One cohort, decided alone and with no memory."""

    tables: CohortTables
    scores: Scores
    opted_out: frozenset[str] = frozenset()
    settings: Settings = QUICK

    @cached_property
    def data(self):
        scores, settings = self.scores, self.settings
        as_of = scores.snapshot.course.date_of(scores.snapshot.day)
        caseload = decide(
            candidates(scores).assign(tutor=""),
            [self.tables.course],
            as_of,
            Ledger(),
            as_contacts(),
            settings.caseload,
        ).rows
        earlier = earlier_risks(scores, build_timeline(self.tables, scores.model.cohort_settings), {})
        return listed_students(scores, caseload, earlier, self.opted_out, settings, "3", "abc")

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        write_scores(self.data, score_rows(self.scores, self.opted_out), self.scores.model.preset, folder)
        write_interventions(self.data, folder)
        (folder / "report.html").write_text(cohort_pages(self.data)[0], encoding="utf-8")


@pytest.fixture(scope="session")
def night_of():
    """`change` edits the scores first."""
    return lambda model, tables, day, change=lambda scores: scores: Night(
        tables, change(score_cohort(model, tables, day))
    )


@pytest.fixture(scope="session")
def night(night_of, model, dataset):
    """AAA_2024J on day 70."""
    return night_of(model, dataset.cohort("AAA_2024J"), 70)


@pytest.fixture(scope="session")
def team_data(night):
    """That night with a roster and some cases, and with markup or a formula wherever a user's text goes.

    The first ten cards are Ann's students. Five are her cases: two new, two 3 days old and one overdue.
    Three are check-ins. The eleventh is a case of Bo's, and the twelfth a case with no tutor.
    """
    data = night.data
    kinds = [("tutor", age) for age in (0, 0, 3, 3, 9)] + [("check_in", 1)] * 3 + [("tutor", None)] * 2
    kinds += [("tutor", 9), ("tutor", 0)] + [("tutor", None)] * (len(data.cards) - 12)
    tutors = [ANN] * 10 + [BO, ""] + [BO] * (len(data.cards) - 12)
    links = (("Essay " + MARKUP, "https://example.org/essay?a=1&b=2"), ("Trap", "javascript:alert(1)"))
    peers = (data.others[0].id_student, data.others[-1].id_student)

    def person(student, tutor, name):
        named = {"tutor": tutor, "name": name, "email": f"s{student.id_student}@example.org"}
        return student.model_copy(update=named)

    def card(at, card):
        queue, age = kinds[at]
        since = None if age is None else data.summary.as_of - timedelta(age)
        raised = age == 0
        status = "new" if raised else "over_capacity" if age is None else "continuing"
        case = {"queue": queue, "open": age is not None, "opened_on": since, "raised_on": since}
        case |= {"overdue": age == 9, "raised": raised, "status": status}
        action = {
            "message": f"Hello,\n\n{MARKUP}",
            "subject": "A & B?",
            "rows": (),
            "links": links,
            "peers": peers,
        }
        return person(card, tutors[at], MARKUP if at == 5 else f"Zoë Case{at}x").model_copy(
            update={
                "case": card.case.model_copy(update=case),
                "action": card.action.model_copy(update=action),
            }
        )

    cards = [card(*pair) for pair in enumerate(data.cards)]
    others = [person(one, ANN if at < 10 else BO, f"Safe Other{at}x") for at, one in enumerate(data.others)]
    course = replace(data.course, module=MARKUP)
    summary = data.summary.model_copy(update={"cohort": course.name, **case_counts(cards, others)})
    return data.model_copy(update={"course": course, "summary": summary, "cards": cards, "others": others})
