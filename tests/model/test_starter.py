from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import torch

from nesydrop.evaluation.metrics import auc
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model import training
from nesydrop.model.network import NeSyDrop
from nesydrop.model.preset import LIVE, Rule
from nesydrop.model.scoring import score_cohort
from nesydrop.model.serialization import load_model
from nesydrop.model.starter import FOLDER, LAST_OUTCOME, PRESET, has_starter, load_starter, warm_start
from nesydrop.settings import Settings
from nesydrop.tables.course import Course


def test_the_shipped_weights_are_of_todays_model():
    starter = load_model(FOLDER)
    assert starter.preset == PRESET, "The model has changed: run scripts/build_starter.py."
    assert starter.starter
    assert starter.encoder.module_codes == ()


def test_it_ranks_a_simulated_university_that_it_has_never_seen(dataset):
    rows = score_finished(load_starter(Settings()), dataset, [dataset.course("AAA_2023J")], [100])
    assert auc(rows.dropout, rows.risk) > 0.75


def test_it_is_kept_from_any_date_or_course_before_its_last_outcome_and_from_the_paper_preset():
    today, old = date(2016, 9, 1), Course("AAA", "2015B", date(2015, 2, 1), 240)
    assert has_starter(Settings(), LAST_OUTCOME)
    assert not has_starter(Settings(), date(2015, 6, 26))
    assert not has_starter(Settings(), today, [old])
    assert not has_starter(Settings(model={"preset": "paper"}), today)


def test_it_takes_the_settings_that_need_no_outcomes():
    starter = load_starter(Settings(model={"at_risk": 0.7}, cohorts={"grace_days": 0}))
    assert (starter.preset.at_risk, starter.cohort_settings.grace_days) == (0.7, 0)


def test_a_warm_start_matches_an_analysts_rules_by_their_atoms(dataset):
    starter = load_starter(Settings())
    renamed = tuple(Rule(f"my_{rule.name}", rule.body[::-1]) for rule in reversed(LIVE.rules))
    preset = replace(LIVE, rules=(*renamed, Rule("new", ("low_scores", "vle_drop"))))
    model = NeSyDrop(preset, starter.cohort_settings, ("AAA",))
    warm_start(model, starter)
    ours, theirs = (score_cohort(one, dataset.cohort("AAA_2024J"), 70) for one in (model, starter))
    np.testing.assert_allclose(ours.contributions[:, -2::-1], theirs.contributions, atol=1e-5)
    assert ours.contributions[:, -1].max() < 0.05


@pytest.mark.parametrize(("enough", "seeded"), [(10_000, True), (100, False)])
def test_only_little_history_starts_from_it(dataset, as_of, monkeypatch, enough, seeded):
    monkeypatch.setattr(training, "ENOUGH_PEOPLE", enough)
    courses = (dataset.course("AAA_2023J"),)
    model = training.train_on_courses(dataset, courses, as_of, Settings(model={"steps": 2})).model
    weights = (one.encoder.inputs["student"].weight for one in (model, load_model(FOLDER)))
    assert torch.allclose(*weights, atol=0.01) == seeded
    assert not model.starter
