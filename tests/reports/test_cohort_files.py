import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from nesydrop.explain.explanations import explain_cohort
from nesydrop.model.preset import LIVE, PAPER
from nesydrop.model.scoring import score_cohort
from nesydrop.pipeline.cohort_night import score_rows
from nesydrop.reports.cohort_data import CohortData
from nesydrop.reports.cohort_files import write_interventions, write_scores
from nesydrop.reports.csv_files import read_csv
from nesydrop.reports.exports import SHARED_FILES, score_columns

LEADING = ["code_module", "code_presentation", "id_student", "as_of", "day", "risk"]
PROTECTED = re.compile(r"gender|disabilit|age.band|imd|depriv", re.IGNORECASE)


def written(night, folder):
    night.write(folder)
    return read_csv(folder / "scores.csv"), read_csv(folder / "interventions.csv")


def only(tables, students):
    parts = ("student_info", "student_registration", "student_assessment", "student_vle", "other_enrolments")
    frames = {part: getattr(tables, part) for part in parts}
    return replace(tables, **{part: rows[rows.id_student.isin(students)] for part, rows in frames.items()})


def test_everyone_is_scored_and_everyone_at_risk_is_listed_in_priority_order(night, tmp_path):
    scores, listed = written(night, tmp_path)
    assert scores.id_student.tolist() == night.scores.snapshot.students.id_student.tolist()
    assert list(scores)[:8] == [*LEADING, "at_risk", "bias"]
    assert list(listed)[:15] == [
        *LEADING,
        *("priority", "intervention", "severity", "basis", "status"),
        *("reason", "action", "plan", "risk_after_plan"),
    ]
    assert listed.set_index("id_student").risk.to_dict() == (
        scores[scores.risk >= 0.5].set_index("id_student").risk.to_dict()
    )
    assert listed.priority.tolist() == list(range(1, len(listed) + 1))
    by_student = {
        student.id_student: student
        for student in explain_cohort(night.scores, night.settings.explain).students.values()
    }
    for row in listed.itertuples():
        student = by_student[row.id_student]
        assert (row.reason, row.plan) == (student.reason, student.plan.text)
        assert row.risk_after_plan == student.plan.risk_after_plan
        assert row.action


@pytest.mark.parametrize("bias", [-40.0, 0.0, 10.0])
def test_contributions_add_up_in_plain_pandas_even_near_zero_and_one(night, tmp_path, bias):
    scores = replace(night.scores, bias=bias)
    write_scores(night.data, score_rows(scores, frozenset()), LIVE, tmp_path)
    rows = pd.read_csv(tmp_path / "scores.csv")
    np.testing.assert_allclose(rows.bias + rows.filter(regex="^rule_").sum(axis=1), logit(rows.risk), 0, 1e-4)


def test_each_data_package_describes_its_file(night, tmp_path):
    kinds = {"integer": "i", "number": "f", "boolean": "b", "string": "O", "date": "O"}
    for write in (
        lambda: write_scores(night.data, score_rows(night.scores, frozenset()), LIVE, tmp_path),
        lambda: write_interventions(night.data, tmp_path),
    ):
        write()
        (resource,) = json.loads((tmp_path / "datapackage.json").read_text())["resources"]
        rows, fields = read_csv(tmp_path / resource["path"]), resource["schema"]["fields"]
        assert [(name, rows[name].dtype.kind) for name in rows] == [
            (f["name"], kinds[f["type"]]) for f in fields
        ]
        assert not rows.duplicated(resource["schema"]["primaryKey"]).any()
        for field in (field for field in fields if "constraints" in field):
            assert set(rows[field["name"]]) <= set(field["constraints"]["enum"])


def test_the_manual_describes_every_column():
    manual = (Path(__file__).parents[2] / "docs/exports.md").read_text(encoding="utf-8")
    for column in (*score_columns(LIVE), *(column for file in SHARED_FILES.values() for column in file)):
        family = re.match("rule_|observed_|forecast_", column.name)
        assert (f"`{family[0]}<" if family else f"`{column.name}`") in manual


def test_someone_who_opted_out_is_neither_listed_nor_a_peer(night, tmp_path):
    peer = next(card.action.peers[0] for card in night.data.cards if card.action.peers)
    people = frozenset({peer, night.data.cards[0].id_student})

    def named(folder):
        text = "".join((folder / name).read_text() for name in ("interventions.csv", "report.html"))
        return people & set(re.findall(r"(?<![\d.])\d+", text))

    night.write(tmp_path / "before")
    scores, listed = written(replace(night, opted_out=people), tmp_path / "after")
    assert (named(tmp_path / "before"), named(tmp_path / "after")) == (people, set())
    assert len(listed) == night.scores.at_risk.sum() - 1
    assert set(scores.id_student[scores.opted_out]) == people


def test_finished_data_survives_json(night):
    assert CohortData.model_validate_json(night.data.model_dump_json()) == night.data


def test_the_trend_is_what_those_nights_scored(night, model):
    assert [point.day for point in night.data.summary.trend] == [28, 42, 56, 63, 70]
    earlier = score_cohort(model, night.tables, 28).frame().set_index("id_student")
    assert (night.data.summary.trend[0].enrolled, night.data.summary.trend[0].at_risk) == (
        len(earlier),
        earlier.at_risk.sum(),
    )
    np.testing.assert_array_equal(
        [card.trend[0] for card in night.data.cards],
        earlier.risk[[card.id_student for card in night.data.cards]],
    )


def test_a_night_written_again_is_the_same_bytes(night, tmp_path):
    for name in "ab":
        replace(night).write(tmp_path / name)
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()


@pytest.mark.parametrize(
    ("size", "day", "clicks", "bias", "at_risk"),
    [
        pytest.param(12, 0, True, 5, True, id="day 0, with nothing due"),
        pytest.param(1, 70, True, 5, True, id="a cohort of one"),
        pytest.param(12, 70, True, 5, True, id="nobody on track"),
        pytest.param(12, 70, True, -50, False, id="nobody at risk"),
        pytest.param(12, 70, False, 5, True, id="no clicks"),
        pytest.param(0, 70, True, 5, True, id="nobody enrolled"),
    ],
)
def test_odd_cohorts_get_their_files(night_of, night, model, tmp_path, size, day, clicks, bias, at_risk):
    tables = only(
        night.tables, night.scores.snapshot.students.query("date_registration < 0").id_student[:size]
    )
    tables = tables if clicks else replace(tables, student_vle=tables.student_vle[:0])
    scores, listed = written(night_of(model, tables, day, lambda s: replace(s, bias=float(bias))), tmp_path)
    assert (len(scores), len(listed)) == (size, size * at_risk)
    assert all(listed.action)
    assert not re.search(r"\bnan\b", (tmp_path / "interventions.csv").read_text())
    assert (tmp_path / "report.html").read_text().count('"priority":') == len(listed)


def test_protected_attributes_stay_out_even_where_the_model_uses_them(night_of, night, tmp_path):
    import torch

    from nesydrop.model.network import NeSyDrop

    torch.manual_seed(0)
    model = NeSyDrop(PAPER, night.scores.model.cohort_settings)
    tables = only(night.tables, night.scores.snapshot.students.id_student[:12])
    scores, listed = written(night_of(model, tables, 70), tmp_path)
    assert len(listed) > 0
    assert len(scores.filter(regex="^rule_").columns) == 8
    assert not any(PROTECTED.search(file.read_text()) for file in tmp_path.iterdir())
