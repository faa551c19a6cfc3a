from dataclasses import replace

import numpy as np

from nesydrop.cohorts.examples import examples_by_day
from nesydrop.cohorts.snapshot import build_timeline
from nesydrop.model import recovery
from nesydrop.model.scoring import score_cohort


def test_recoveries_count_each_person_once_with_the_days_of_those_who_passed(model, dataset, monkeypatch):
    monkeypatch.setattr(recovery, "FEWEST_STUDENTS", 1)
    tables, preset = dataset.cohort("AAA_2023J"), model.preset
    timeline = build_timeline(tables, model.cohort_settings)
    (example,) = examples_by_day(timeline, preset.recipe, preset.relations, [40])
    counted = recovery.count_recoveries(model, [example, replace(example)]).values()

    enrolled = score_cohort(model, tables, 40).snapshot.students.id_student
    results = tables.student_info.set_index("id_student").final_result[enrolled]
    passed = results.index[results.isin(["Pass", "Distinction"])]
    clicks = tables.student_vle[tables.student_vle.date.between(41, 54)]
    days = clicks[clicks.id_student.isin(passed)].drop_duplicates(["id_student", "date"])
    assert sum(one.students for one in counted) == len(enrolled)
    assert sum(one.passed for one in counted) == len(passed)
    assert sum(np.arange(len(one.days_active)) @ one.days_active for one in counted) == len(days)


def test_a_position_with_few_students_is_not_kept(model):
    assert min(one.students for one in model.recoveries.values()) >= 20
