import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from nesydrop.errors import NesyDropError
from nesydrop.evaluation.model_evaluation import score_finished
from nesydrop.model.scoring import score_cohort
from nesydrop.model.serialization import load_model, save_model
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate


def only(tables, people):
    names = ("student_info", "student_registration", "student_assessment", "student_vle", "other_enrolments")
    frames = {name: getattr(tables, name) for name in names}
    return replace(tables, **{name: frame[frame.id_student.isin(people)] for name, frame in frames.items()})


def test_the_exported_rules_add_up_to_the_network_s_own_risk(scores):
    frame = scores.frame()
    total = frame.bias + frame.filter(regex="^rule_").sum(axis=1)
    np.testing.assert_allclose(total, logit(frame.risk), atol=1e-9)
    np.testing.assert_allclose(total, scores.model(scores.graph).logit.detach().cpu(), atol=1e-4)


def test_a_rule_s_strength_is_the_product_of_its_forecast_atoms(scores):
    frame = scores.frame()
    product = frame.forecast_assessment_gap * frame.forecast_login_inactive
    np.testing.assert_allclose(frame.rule_gap_and_inactive, scores.weights[0] * product, atol=1e-5)
    assert (scores.weights >= 0).all()


def test_the_model_ranks_a_simulated_university_that_it_has_not_seen(model, as_of, tmp_path):
    simulate(tmp_path / "drop", modules=1, students=400, presentations=2, seed=9, as_of=as_of)
    other = read_drop(tmp_path / "drop", tmp_path / "dataset")
    frame = score_finished(model, other, other.courses[:1], [100])
    assert roc_auc_score(frame.dropout, frame.risk) > 0.75


@pytest.mark.parametrize("day", [0, 70])
@pytest.mark.parametrize("case", ["whole", "one student", "no clicks", "no assessments", "new module"])
def test_unusual_cohorts_get_valid_scores(model, dataset, scores, case, day):
    tables = dataset.cohort("AAA_2024J")
    registered = scores.snapshot.students.query("date_registration < 0").id_student
    tables = {
        "whole": tables,
        "one student": only(tables, registered[:1]),
        "no clicks": replace(tables, student_vle=tables.student_vle[:0]),
        "no assessments": replace(
            tables, assessments=tables.assessments[:0], student_assessment=tables.student_assessment[:0]
        ),
        "new module": replace(tables, course=replace(tables.course, module="ZZZ")),
    }[case]
    frame = score_cohort(model, tables, day).frame()
    assert len(frame) and frame.notna().all(axis=None)
    assert frame.risk.between(0, 1, inclusive="neither").all()


def test_a_cohort_with_nobody_enrolled_gets_no_rows(model, dataset):
    assert score_cohort(model, only(dataset.cohort("AAA_2024J"), []), 70).frame().empty


def test_a_saved_model_gives_the_same_scores(model, dataset, scores, tmp_path):
    save_model(model, tmp_path)
    loaded = load_model(tmp_path)
    assert loaded.preset == model.preset
    pd.testing.assert_frame_equal(
        score_cohort(loaded, dataset.cohort("AAA_2024J"), 70).frame(), scores.frame()
    )


def test_a_model_from_a_later_release_is_refused_plainly(model, tmp_path):
    save_model(model, tmp_path)
    description = tmp_path / "model.json"
    description.write_text(description.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(NesyDropError, match="Upgrade"):
        load_model(tmp_path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_and_cpu_scores_agree(model, dataset, scores, tmp_path):
    save_model(model, tmp_path)
    on_cpu = score_cohort(load_model(tmp_path).cpu(), dataset.cohort("AAA_2024J"), 70)
    np.testing.assert_allclose(on_cpu.risk, scores.risk, atol=1e-4)


def test_a_scored_cohorts_arrays_are_freed_without_the_garbage_collector(model, dataset):
    measures = score_cohort(model, dataset.cohort("AAA_2024J"), 70).measures
    parts = [weakref.ref(part) for part in (measures, measures.activity, measures.coursework)]
    del measures
    assert [part() for part in parts] == [None] * 3


def test_reading_one_students_figure_does_not_work_out_the_cohorts_again(scores):
    for name in ("contributions", "risk", "at_risk", "still_there", "misses_next"):
        assert getattr(scores, name) is getattr(scores, name), name
