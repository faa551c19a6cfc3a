"""Every card of whole nights, read against the raw rows by code that knows nothing of situations."""

import re
from collections import Counter
from datetime import date, timedelta

import pandas as pd
import pytest

from nesydrop.explain.explanations import explain_cohort
from nesydrop.interventions.actions import Actions
from nesydrop.interventions.priority import silent
from nesydrop.interventions.routing import route
from nesydrop.model.scoring import score_cohort
from nesydrop.model.starter import load_starter
from nesydrop.settings import ExplainSettings, Settings
from nesydrop.tables.campus import simulate_campus
from nesydrop.tables.read.drop import read_drop

DATE = r"\d{1,2} (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
UNSAYABLE = r"\bnan\b|\bNone\b|click|oucontent|forumng|subpage|homepage|\b[TC]MA\b|\b\d{4,}\b|keep up"


def cards(model, tables, day):
    """Each student at risk, with their texts and their raw rows up to the day."""
    scores = score_cohort(model, tables, day)
    cases = route(scores).assign(raised=False, queue="tutor")
    cases = cases.assign(queue=cases.queue.mask(silent(scores), "check_in"))[cases.at_risk]
    explained = explain_cohort(scores, ExplainSettings(lime_samples=64)).students
    actions = Actions(scores, cases, frozenset(), 3)
    work = tables.student_assessment[~(tables.student_assessment.date_submitted > day)]
    clicks = tables.student_vle[tables.student_vle.date <= day]
    events = [clicks.groupby("id_student", observed=True).date.max().rename(index=str)]
    events.append(work[~work.is_banked].groupby("id_student", observed=True).date_submitted.max())
    last_seen = pd.concat(events).groupby(level=0).max().dropna().to_dict()
    by_student = dict(list(work.groupby("id_student", observed=True)))
    for case in cases.itertuples():
        student = explained[case.Index]
        away = day - last_seen[case.id_student] if case.id_student in last_seen else None
        yield case, student, actions.of(student), away, by_student.get(case.id_student, work[:0])


def contradictions(tables, day, case, student, action, away, work):
    """The names of those that a card has."""
    reason, plan, today = student.reason, student.plan, tables.course.date_of(day)
    steps, bars = " ".join(plan.steps), " ".join(bar.value for bar in student.lime)
    everything = " ".join([reason, action.text, steps, action.message])
    closed = sum(
        max(min(end, day) - max(start, day - (away or 0) + 1) + 1, 0)
        for start, end in zip(tables.closures.start_day, tables.closures.end_day, strict=True)
    )
    long_away = away is not None and away - closed >= 14
    told_away = re.search(r"[Aa]way for (\d+) (study )?day", reason)
    invited = case.intervention == "vle_reengagement" or "haven't seen you" in action.message
    counted = re.search(r"not handed in (\d+) of|(?:none|neither) of the (\d+)", reason)
    told_overdue = int(counted[1] or counted[2]) if counted else int("not handed in" in reason)
    fell = re.search(r"marks fell from (\d+) to (\d+)", reason, re.IGNORECASE)
    asked = [piece for piece in plan.hand_in if piece.deadline <= today]

    days = [*tables.assessments.date, *tables.assessments.cutoff, *tables.student_deadline.date]
    days += [*tables.closures.end_day + 1, *tables.student_registration.date_registration, day - (away or 0)]
    real = {f"{tables.course.date_of(int(d)):%d %b}".lstrip("0") for d in set(days) if d == d}
    checks = {
        "invited back though just seen": invited and away is not None and away < 7,
        "advice on marks or reading for someone long away": long_away
        and case.intervention not in ("vle_reengagement", "instructor_escalation"),
        "a long absence not told": long_away and not told_away,
        "wrong days away": told_away
        and not (int(told_away[1]) <= away - closed if told_away[2] else int(told_away[1]) == away),
        "never seen, but was": "not been seen" in reason and away is not None,
        "late with nothing handed in": "late on average" in reason + bars and not len(work),
        "the plan has more overdue than the reason": len(asked) > told_overdue,
        "the table has other overdue work than the reason": action.heading[0] == "Not handed in"
        and len(action.rows) != told_overdue,
        "a small or high fall in marks": fell and (int(fell[1]) - int(fell[2]) < 9 or int(fell[2]) >= 90),
        "support with marks that the reason does not give": case.intervention == "score_support"
        and "mark" not in reason.lower(),
        "a forecast for someone absent": (case.basis == "forecast" or "forecast" in reason) and long_away,
        "no warning sign, beside one": "o warning sign" in reason
        and any(atom.observed for atom in student.chain.atoms),
        "gentle at a high risk": case.risk >= 0.8 and case.severity == "gentle",
        "urgent at a low risk": case.risk < 0.8 and case.severity == "urgent",
        "work long overdue is asked for": any(today - piece.deadline >= timedelta(21) for piece in asked),
        "work past its cutoff is asked for": any(p.cutoff and p.cutoff <= today for p in asked),
        "work far ahead is asked for": any(p.deadline > today + timedelta(14) for p in plan.hand_in),
        "the first step is not small": re.match("Hand in|Study", steps),
        "the first step opens work that the plan leaves out": "left to do" in steps and not asked,
        "an invented date": set(re.findall(DATE, everything)) - real,
        "a system's word": re.search(UNSAYABLE, re.sub("“.*?”|" + tables.course.module, "", everything)),
        "no message": not action.message.startswith("Hello,"),
        "the message speaks of risk": re.search("risk|model|%", action.message),
        "a peer is named": any(peer in everything for peer in action.peers),
    }
    return [name for name, found in checks.items() if found]


def read_night(model, dataset, night):
    """Fails on any contradiction. Gives how many cards had each intervention."""
    faults, seen = [], Counter()
    for course in dataset.running(night):
        tables, day = dataset.cohort(course.name), course.day_of(night)
        for card in cards(model, tables, day):
            seen[card[0].intervention] += 1
            faults += [(name, course.name, card[1].reason) for name in contradictions(tables, day, *card)]
    assert not faults, (Counter(fault[0] for fault in faults), faults[:5])
    return seen


@pytest.mark.parametrize("days_earlier", [0, 45])
def test_simulated_cards_tell_one_true_story(model, dataset, as_of, days_earlier):
    assert len(read_night(model, dataset, as_of - timedelta(days_earlier))) >= 3


@pytest.mark.parametrize("night", [date(2025, 11, 12), date(2025, 12, 10)], ids=str)
def test_a_campus_with_titles_spells_and_a_break_has_true_cards_too(model, campus, night):
    assert len(read_night(model, campus, night)) >= 3


@pytest.fixture(scope="module")
def campus(tmp_path_factory):
    drop = tmp_path_factory.mktemp("campus")
    simulate_campus(drop, presentations=1, as_of=date(2025, 12, 10))
    return read_drop(drop, tmp_path_factory.mktemp("read"))


@pytest.mark.parametrize("night", [date(2014, 10, 22), date(2014, 11, 26), date(2015, 5, 20)], ids=str)
def test_real_cards_tell_one_true_story(oulad_dataset, night):
    """The starter has seen these outcomes, which matters to its accuracy and not to its wording."""
    seen = read_night(load_starter(Settings()), oulad_dataset, night)
    assert len(seen) >= 4
    assert seen.total() > 1000
