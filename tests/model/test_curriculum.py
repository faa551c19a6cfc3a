from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from nesydrop.cohorts.examples import end_of_course_example
from nesydrop.cohorts.snapshot import build_timeline
from nesydrop.model.curriculum import equation_6
from nesydrop.model.loss import Batch
from nesydrop.model.preset import PAPER
from nesydrop.model.training import train_model
from nesydrop.settings import Settings

SMALL = replace(PAPER, width=16, atom_width=8, layers=1)
WARM_UP, JOINT, FINE_TUNING = (replace(phase, epochs=2) for phase in PAPER.curriculum)


@pytest.fixture(scope="module")
def example(dataset):
    timeline = build_timeline(dataset.cohort("AAA_2022J"), Settings().cohorts)
    return end_of_course_example(timeline, PAPER.recipe, PAPER.relations, 999)


def train(example, *phases, validation=()):
    return train_model([example], replace(SMALL, curriculum=phases), Settings(), validation=validation)


@pytest.mark.parametrize(
    ("phase", "moved"),
    [(WARM_UP, {"atoms"}), (JOINT, {"encoder", "atoms", "rules"}), (FINE_TUNING, {"rules"})],
)
def test_a_phase_moves_its_own_parts_and_no_others(example, phase, moved):
    before, after = (train(example, replace(phase, epochs=epochs)).model.state_dict() for epochs in (0, 2))
    assert {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])} == moved


def test_the_epoch_with_the_best_validation_auc_is_kept(example):
    # Against reversed outcomes, learning makes the AUC worse, so the best epoch is an early one.
    reverse = replace(example, dropout=1 - example.dropout)
    training = train(example, replace(JOINT, epochs=8, learning_rate=0.01), validation=[reverse])
    aucs = training.curves.validation_auc
    logit = training.model(example.graph.to_hetero().to(training.model.device)).logit.numpy(force=True)
    assert aucs.max() > aucs.iloc[-1] + 0.01
    assert roc_auc_score(reverse.dropout, logit) == pytest.approx(aucs.max())


def test_an_epoch_of_warm_up_is_not_kept_even_if_it_is_the_best(example):
    reverse = replace(example, dropout=1 - example.dropout)
    training = train(example, WARM_UP, replace(JOINT, learning_rate=0.01), validation=[reverse])
    assert training.curves.phase[training.curves.validation_auc.idxmax()] == 1
    assert training.model.rules.raw_bias.item() != 0


@pytest.mark.parametrize(("dropouts", "class_weight"), [(50, 3), (5, 10)])
def test_the_loss_is_equation_6_with_its_class_weight_capped(example, dropouts, class_weight):
    model = train(example, JOINT).model
    outcome = (np.arange(200) < dropouts).astype(float)
    batch = Batch.of(replace(example, dropout=outcome), 0, model.device)
    prediction = model(batch.graph)
    risk, atoms = (part.sigmoid().numpy(force=True) for part in (prediction.logit, prediction.atom_logits))
    expected = (
        -np.mean(class_weight * outcome * np.log(risk) + (1 - outcome) * np.log(1 - risk))
        - 0.3 * np.mean(np.log(np.where(example.final_atoms, atoms, 1 - atoms)))
        + 0.05 * model.rules.raw_weights.sigmoid().sum().item()
    )
    assert equation_6(model, batch, prediction.embedding, JOINT).item() == pytest.approx(expected, rel=1e-5)
