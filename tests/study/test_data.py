import numpy as np
import pandas as pd

from nesydrop.model.preset import LIVE
from nesydrop.settings import Settings
from nesydrop.study.context import Context
from nesydrop.study.data import StudyData
from nesydrop.study.design import Design
from nesydrop.study.experiments.data import describe_data, describe_graphs


def test_a_running_cohort_is_left_out(data):
    assert list(data.roles) == ["AAA_2022J", "AAA_2023J", "BBB_2022J", "BBB_2023J"]


def test_leavers_stay_in_the_snapshot(data, dataset):
    everyone = dataset.students("AAA_2022J")
    assert everyone.date_unregistration.notna().any()
    assert data.snapshot("AAA_2022J").students.id_student.tolist() == everyone.id_student.tolist()


def test_a_later_retake_reaches_no_feature(data, dataset, monkeypatch):
    name = "AAA_2022J"
    before = data.examples(LIVE.recipe)[name].graph.nodes["student"]
    others = dataset.other_enrolments(name)
    retakes = dataset.students(name)[["id_student"]].assign(
        code_module="AAA", start_day=365, end_day=630, date_registration=300.0, final_result="Pass"
    )
    monkeypatch.setattr(dataset, "other_enrolments", lambda _: pd.concat([others, retakes]))
    after = StudyData(dataset, Settings()).examples(LIVE.recipe)[name].graph.nodes["student"]
    np.testing.assert_array_equal(after, before)


def test_oulad_has_the_counts_that_the_paper_prints(oulad_dataset, tmp_path):
    context = Context(StudyData(oulad_dataset, Settings()), Design(), (), tmp_path)
    data, totals = describe_data(context), describe_graphs(context)["totals"]
    assert (data["enrolments"], data["dropouts"]) == (32_593, 17_208)
    assert (totals["accessed"], totals["scored"]) == (1_960_496, 173_739)
    assert round(data["atoms"]["assessment_gap"]["lift"], 1) == 34.3
