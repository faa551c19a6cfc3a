from datetime import date

import numpy as np
import pandas as pd
import pytest

from nesydrop.cohorts.atoms import LIVE_RECIPE
from nesydrop.cohorts.examples import gather_examples
from nesydrop.cohorts.graph import RELATIONS
from nesydrop.cohorts.labels import finished_courses
from nesydrop.evaluation.gate import score_held_out
from nesydrop.evaluation.metrics import auc
from nesydrop.model.preset import LIVE
from nesydrop.model.training import train_model
from nesydrop.settings import CohortSettings, Settings
from nesydrop.tables.campus import simulate_campus
from nesydrop.tables.read.drop import read_drop
from nesydrop.tables.simulation import simulate

NIGHT = date(2025, 12, 10)


def test_only_new_cohorts_are_built_and_cached_ones_are_the_same(dataset, as_of, tmp_path, monkeypatch):
    def gather(*names, marking_days=14):
        courses = tuple(map(dataset.course, names))
        settings = CohortSettings(marking_days=marking_days)
        return gather_examples(
            dataset,
            courses,
            as_of,
            recipe=LIVE_RECIPE,
            relations=RELATIONS,
            settings=settings,
            cache=tmp_path,
        )

    built = gather("AAA_2022J")
    loaded, load = [], type(dataset).cohort
    monkeypatch.setattr(type(dataset), "cohort", lambda self, name: loaded.append(name) or load(self, name))
    again = gather("AAA_2022J", "AAA_2023J")
    assert loaded == ["AAA_2023J"]
    for before, after in zip(built, again, strict=False):
        np.testing.assert_equal(after.graph.nodes, before.graph.nodes)
        np.testing.assert_equal(after.dropout, before.dropout)
        assert all((after.graph.edges[name] != before.graph.edges[name]).nnz == 0 for name in RELATIONS)
    gather("AAA_2022J", marking_days=0)
    assert loaded == ["AAA_2023J", "AAA_2022J"]
    assert len(list(tmp_path.glob("*/"))) == 1


def learned_from(drop, folder):
    """The finished cohorts' examples, and a short training's scores of them on the gate's days."""
    dataset, settings = read_drop(drop, folder), Settings(model={"steps": 40})
    courses = finished_courses(dataset, NIGHT)
    examples = gather_examples(
        dataset, courses, NIGHT, recipe=LIVE.recipe, relations=LIVE.relations, settings=settings.cohorts
    )
    model = train_model(examples, LIVE, settings).model
    return examples, score_held_out(model, dataset, list(courses), 1, settings.promotion)


def test_short_and_self_paced_courses_are_learned_from_and_judged(tmp_path):
    simulate_campus(tmp_path / "drop", students=50, presentations=2, resources=12, as_of=NIGHT)
    examples, rows = learned_from(tmp_path / "drop", tmp_path / "tables")
    assert {example.graph.module for example in examples} == {
        "BIO101",
        "HIS101",
        "MAT101",
        "SKL101",
        "LAB101",
    }
    assert set(rows.day[rows.code_module == "LAB101"]) == {14, 28}
    assert not rows.observed_assessment_gap[rows.code_module == "SKL101"].any()
    assert auc(rows.dropout, rows.risk) > 0.65


@pytest.mark.parametrize(
    ("emptied", "off"),
    [
        (["studentVle"], {"vle_drop", "login_inactive", "forum_silent"}),
        (["assessments", "studentAssessment"], {"assessment_gap", "score_declining", "low_scores"}),
    ],
    ids=["no clicks", "no assessments"],
)
def test_a_past_term_is_learned_from_without_the_atoms_that_it_cannot_measure(tmp_path, emptied, off):
    simulate(drop := tmp_path / "drop", modules=1, students=150, presentations=2, resources=12, as_of=NIGHT)
    for table in emptied:
        rows = pd.read_csv(drop / f"{table}.csv")
        kept = rows.code_presentation.str.startswith("2025") if table == "studentVle" else rows.index < 0
        rows[kept].to_csv(drop / f"{table}.csv", index=False)
    examples, rows = learned_from(drop, tmp_path / "tables")
    ever = np.concatenate([example.final_atoms for example in examples]).any(axis=0)
    assert {atom.name for atom, held in zip(LIVE.recipe.atoms, ever, strict=True) if not held} == off
    assert auc(rows.dropout, rows.risk) > 0.7
