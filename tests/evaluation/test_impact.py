"""The service report and the effect of help. Every effect here is planted."""

from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.labels import dropout
from nesydrop.evaluation.effect import WithoutHelp, adjust_for_help, analyse_trial
from nesydrop.evaluation.impact import measure_impact
from nesydrop.interventions.cases import DRAW_COLUMNS, Case, Ledger, table
from nesydrop.interventions.terms import Status
from nesydrop.reports.impact import impact_page
from nesydrop.tables.course import Course
from nesydrop.tables.dataset import Dataset
from tests.interventions.service import Service, cohort, student

TERM, RAISED_ON, LATER = Course("A", "2024J", date(2024, 10, 1), 200), "2024-11-01", date(2025, 9, 1)


class Results(Dataset):
    def __init__(self, passed, left_on=np.nan):
        self.courses, self.root = (TERM,), None
        result = np.where(passed, "Pass", "Fail")
        people = [str(n) for n in range(len(passed))]
        self.rows = pd.DataFrame(
            {"id_student": people, "final_result": result, "date_unregistration": left_on}
        )

    def students(self, name):
        return self.rows


def case(person, risk=0.7, module="A", status=Status.NEW, **changes):
    opened = Case.opened(SimpleNamespace(**student(person, risk, module)), RAISED_ON, status, "", "")
    return replace(opened, **changes)


def ledger(cases=(), draws=()):
    return Ledger().extended(RAISED_ON, cases, Ledger().places, table(draws, DRAW_COLUMNS))


def served(risk, is_raised, is_helped, *, by_lottery):
    contacted = {"answered_on": "2024-11-03", "closed_on": "2024-11-03", "outcome": "contacted"}
    cases = [case(str(n), risk[n], **contacted if is_helped[n] else {}) for n in np.flatnonzero(is_raised)]
    draws = [
        ("A", "2024J", str(n), RAISED_ON, str(TERM.end), 0.5, is_raised[n], p) for n, p in enumerate(risk)
    ]
    return ledger(cases, draws if by_lottery else ())


def test_the_lottery_fills_every_place_spares_the_neediest_and_holds_for_the_term_on_every_module():
    students = [*cohort(200), student("9", silent=True)]
    students += [row | {"code_module": "B", "priority_score": 0.5} for row in students[:60]]
    trial, usual = Service(capacity=10, trial_seed=1), Service(capacity=10)
    for night in range(4):
        rows, before = trial.night(night, students), usual.night(night, students)
        assert (
            rows.query("code_module == 'A'").raised.sum() == before.query("code_module == 'A'").raised.sum()
        )
        assert rows.open.A9
        if not night:
            assert rows.raised.iloc[:5].all()
            pd.testing.assert_frame_equal(trial.night(0, students), rows)
    draws = trial.ledger.draws.set_index("id_student")
    assert draws.index.is_unique
    assert set(draws.chance) == {0.5}
    assert 0.3 < draws.is_offered.mean() < 0.7
    assert set(draws.index[draws.is_offered]) <= set(trial.cases.id_student)
    assert not set(draws.index[~draws.is_offered]) & set(trial.cases.query("code_module == 'A'").id_student)


def test_nobody_is_drawn_or_kept_waiting_where_there_are_places_for_all():
    service = Service(capacity=4, trial_seed=1, trial_share=1)
    assert service.night(0, cohort(4)).raised.all()
    assert service.ledger.draws.empty
    service.night(1, cohort(12))
    assert not service.ledger.draws.is_offered.all()
    assert service.night(2, cohort(12)).open.all()


@pytest.mark.parametrize("effect", [0, 0.1])
def test_the_trials_interval_covers_the_effect_in_about_95_of_100(effect):
    random = np.random.default_rng(0)
    risk, is_offered = random.uniform(0.5, 0.9, 400), random.random(400) < 0.5
    drawn = replace(served(risk, is_offered, is_offered, by_lottery=True), history=Ledger().history)
    results = (Results(random.random(400) < 1 - risk + effect * is_offered) for _ in range(100))
    estimates = [analyse_trial(drawn, dataset, LATER).effect for dataset in results]
    assert 90 <= sum(found.low < effect < found.high for found in estimates) <= 99
    assert np.mean([found.value for found in estimates]) == pytest.approx(effect, abs=0.015)


def test_a_trial_shows_no_result_before_the_term_ends_and_says_how_many_it_needs():
    is_offered = np.arange(100) < 50
    drawn = served(np.full(100, 0.5), is_offered, is_offered, by_lottery=True)
    trial = analyse_trial(drawn, Results(is_offered), date(2025, 1, 1))
    assert (trial.effect, trial.offered.with_result) == (None, 0)
    assert (trial.needed_in_each_arm, trial.more_needed) == (1570, 2 * 1570 - 100)


@pytest.mark.parametrize("by_lottery", [False, True])
@pytest.mark.parametrize("effect", [0, 0.15])
def test_outcomes_are_adjusted_back_to_the_rate_without_help(effect, by_lottery):
    random = np.random.default_rng(1)
    risk, is_raised = random.uniform(0.5, 0.9, 6000), random.random(6000) < (0.5 if by_lottery else 1)
    # Staff get to riskier students more, and never to those who leave at once.
    leaves = (random.random(6000) < 0.1) & (not by_lottery)
    is_helped = is_raised & ~leaves & (random.random(6000) < risk)
    luck = random.random(6000) + leaves
    passed = luck < 1 - risk + effect * is_helped
    results = Results(passed, np.where(leaves, 33, np.nan))
    adjustment = adjust_for_help(served(risk, is_raised, is_helped, by_lottery=by_lottery), results, LATER)
    if not effect:
        assert adjustment is None
        return
    assert adjustment.basis == ("trial" if by_lottery else "answered cases")
    flipped = results.rows.id_student.isin(adjustment.would_have_failed["A_2024J"])
    assert not (flipped & ~(is_helped & passed)).any()
    assert (passed & ~flipped)[is_helped].mean() == pytest.approx(
        (luck < 1 - risk)[is_helped].mean(), abs=0.03
    )


def test_adjusted_results_reach_the_tables_and_the_cache_key(dataset):
    person = dataset.students("AAA_2023J").query("final_result == 'Pass'").id_student.iloc[0]
    adjusted = WithoutHelp(dataset, SimpleNamespace(would_have_failed={"AAA_2023J": {person}}))
    before, after = (dropout(data.cohort("AAA_2023J").student_info) for data in (dataset, adjusted))
    assert np.nansum(after) == np.nansum(before) + 1
    changed = [c.name for c in dataset.courses if adjusted.fingerprint(c.name) != dataset.fingerprint(c.name)]
    assert changed == ["AAA_2023J"]


def test_the_report_counts_cases_hides_small_groups_and_names_nobody(dataset, as_of):
    tables = dataset.cohort("AAA_2024J")
    women, men = (tables.student_info.query(f"gender == '{sex}'").id_student.tolist() for sex in "FM")
    contacted = {"answered_on": "2024-11-05", "closed_on": "2024-11-05", "outcome": "contacted"}
    cases = [case(person, module="AAA", **contacted) for person in women[:20]]
    cases += [case(person, module="AAA", closed_on="2024-11-22", outcome="lapsed") for person in men[:3]]
    cases += [case(person, module="AAA", status=Status.CHECK_IN) for person in men[3:15]]
    impact, rows = measure_impact(ledger(cases), dataset, as_of, as_of)

    tutor = impact.queues["tutor"]
    studied = [
        *tables.student_vle.query("35 <= date <= 49").id_student,
        *tables.student_assessment.query("35 <= date_submitted <= 49").id_student,
    ]
    assert tuple(vars(tutor.total).values()) == (23, 20, 3, 0, 3, np.isin(women[:20], studied).mean())
    assert tutor.breakdowns["week"] == {"2024-10-28": tutor.total}
    assert tutor.breakdowns["gender"] == {"Women": None, "Men": None}
    assert impact.queues["check_in"].breakdowns["gender"]["Men"].still_open == 12
    assert len(rows) == 35
    page = impact_page(impact)
    assert "These figures cannot say" in page
    assert not any(person in page for person in rows.id_student)
    too_soon = measure_impact(ledger(cases), dataset, as_of, date(2024, 11, 5) + timedelta(13))[0]
    assert too_soon.queues["tutor"].total.studied_after_contact is None


def test_the_backlog_is_set_against_the_places_of_each_week(dataset, as_of):
    service = Service()
    for night in range(8):
        service.night(night, cohort(200))
    weeks = measure_impact(service.ledger, dataset, as_of, as_of)[0].backlog["week"]
    assert {week: tuple(vars(row).values()) for week, row in weeks.items()} == {
        "2024-12-02": (10, 10, 190, 10, 0),
        "2024-12-09": (2, 2, 188, 12, 2),
    }


def test_a_service_with_no_cases_yet_has_a_report(dataset, as_of):
    assert "no cases" in impact_page(measure_impact(Ledger(), dataset, as_of, as_of)[0])
