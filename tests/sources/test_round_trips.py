"""A simulated campus, loaded into real databases under the makers' names, gives its direct drop's lists."""

import os
import shutil
from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import pytest

from nesydrop.errors import NesyDropError
from nesydrop.model.scoring import score_cohort
from nesydrop.pipeline.data import read_any_drop
from nesydrop.pipeline.extraction import export
from nesydrop.pipeline.whole_night import run_night
from nesydrop.pipeline.workspace import init_workspace
from nesydrop.reports.csv_files import read_csv
from tests.pipeline.workspaces import with_settings
from tests.sources import canvas_site, databases, moodle_site
from tests.sources.campus import AS_OF, COHORT, ZONE, campus_tables, write_drop

pytestmark = pytest.mark.services
SAME = {
    "assessments": "assessment_type title date weight cutoff optional",
    "student_info": "id_student final_result",
    "student_registration": "id_student date_registration date_unregistration",
    "student_assessment": "id_student date_submitted score date_marked",
    "student_deadline": "id_student date excused",
    "student_vle": "id_student date sum_click",
    "closures": "start_day end_day",
}
"""Each system has its own identifiers for work and resources."""
ROUNDING = 1e-5


def workspace_in(folder):
    return with_settings(init_workspace(folder), operations={"time_zone": ZONE.key}, model={"steps": 20})


@pytest.fixture(scope="module", params=["moodle on postgres", "moodle on mariadb", "canvas on postgres"])
def site(request, tmp_path_factory):
    system, _, server = request.param.split()
    folder = tmp_path_factory.mktemp(system)
    tables, workspace = campus_tables(folder / "campus"), workspace_in(folder / "workspace")
    module, source = (
        {"moodle": moodle_site, "canvas": canvas_site}[system],
        workspace.root / "sources" / system,
    )
    rows = (moodle_site.MoodleSite if system == "moodle" else canvas_site.CanvasSite)(tables).rows
    for old, new in module.SITE.items():
        (source / "site.sql").write_text((source / "site.sql").read_text().replace(old, new))
    shutil.copy(folder / "campus/closures.csv", source)
    with ExitStack() as stack:
        engine, address = stack.enter_context(getattr(databases, server)())
        if system == "canvas":
            with engine.begin() as owner:
                owner.exec_driver_sql(canvas_site.PREPARATION)
        databases.load(engine, module.DEFINITIONS, rows)
        stack.enter_context(patch.dict(os.environ, NESYDROP_SOURCE_URL=address))
        exported, direct = folder / "exported", write_drop(tables, folder / "direct")
        for day in (AS_OF - timedelta(days=9), AS_OF):
            export(workspace, system, str(exported), day)
        yield SimpleNamespace(
            system=system,
            engine=engine,
            address=address,
            workspace=workspace,
            exported=exported,
            direct=direct,
        )


def test_the_export_gives_the_lists_of_the_direct_drop(site, tmp_path):
    lists = []
    for drop in (site.direct, site.exported):
        workspace = workspace_in(tmp_path / drop.name)
        assert not run_night(workspace, drop, AS_OF, workspace.root / "out")["failed"]
        lists.append(read_csv(workspace.root / "out/interventions.csv"))
    columns = [
        *COHORT,
        "id_student",
        "priority",
        "queue",
        "raised",
        "tutor",
        "intervention",
        "reason",
        "risk",
    ]
    assert lists[0].raised.any()
    assert lists[0].tutor.nunique() > 3
    pd.testing.assert_frame_equal(lists[0][columns], lists[1][columns], atol=ROUNDING)


def test_past_terms_have_the_same_outcomes_and_scores_with_the_marks_of_those_who_left(site, model, tmp_path):
    direct, exported = (
        read_any_drop(site.workspace, str(drop), tmp_path / drop.name)
        for drop in (site.direct, site.exported)
    )
    assert direct.courses == exported.courses
    leavers_marks = 0
    for course in direct.courses:
        expected, found = direct.cohort(course.name), exported.cohort(course.name)
        for table, columns in SAME.items():
            rows = (
                getattr(tables, table)[columns.split()].round(6).to_csv(index=False)
                for tables in (expected, found)
            )
            assert sorted(next(rows).splitlines()) == sorted(next(rows).splitlines()), (course.name, table)
        left = found.student_info.id_student[found.student_info.final_result == "Withdrawn"]
        leavers_marks += found.student_assessment.score[
            found.student_assessment.id_student.isin(left)
        ].count()
        risks = [score_cohort(model, tables, 16).risk for tables in (expected, found)]
        assert risks[0] == pytest.approx(risks[1], abs=ROUNDING)
        assert found.assessments.url.str.startswith(f"https://{site.system}.example/").all()
    assert leavers_marks > 10


def test_what_the_source_purges_stays_in_the_drop(site, tmp_path):
    log = "m_logstore_standard_log" if site.system == "moodle" else "canvas_logs.web_logs"
    drop = shutil.copytree(site.exported, tmp_path / "drop")
    before = read_any_drop(site.workspace, str(drop), tmp_path / "before").version
    with site.engine.begin() as owner:
        owner.exec_driver_sql(f"ALTER TABLE {log} RENAME TO kept")
        kept = "kept" if site.system == "moodle" else "canvas_logs.kept"
        owner.exec_driver_sql(f"CREATE TABLE {log} AS SELECT * FROM {kept} LIMIT 0")
    try:
        export(site.workspace, site.system, str(drop), AS_OF)
    finally:
        with site.engine.begin() as owner:
            owner.exec_driver_sql(f"DROP TABLE {log}")
            owner.exec_driver_sql(f"ALTER TABLE {kept} RENAME TO {log.rpartition('.')[2]}")
    assert read_any_drop(site.workspace, str(drop), tmp_path / "after").version == before


def test_the_shipped_queries_run_unedited_but_cannot_write(site, tmp_path, monkeypatch):
    workspace = init_workspace(tmp_path / "workspace")
    source = workspace.root / "sources" / site.system
    (source / "site.sql").write_text((source / "site.sql").read_text().replace('"mdl_"', '"m_"'))
    assert export(workspace, site.system, str(tmp_path / "drop"), AS_OF)["cohorts"] == 10
    assert b"never-exported" not in b"".join(
        pd.read_parquet(p).to_csv().encode() for p in tmp_path.glob("drop/*.parquet")
    )

    monkeypatch.setenv("NESYDROP_SOURCE_URL", site.engine.url.render_as_string(hide_password=False))
    table = "m_course" if site.system == "moodle" else "canvas.courses"
    writing = f"WITH gone AS (DELETE FROM {table} RETURNING id) SELECT id FROM gone"
    (source / "courses.sql").write_text(
        writing if site.engine.name == "postgresql" else f"DELETE FROM {table}"
    )
    with pytest.raises(NesyDropError, match=r"(?i)read.only|must not contain data-modifying"):
        export(workspace, site.system, str(tmp_path / "drop"), AS_OF)


def test_relative_dates_and_offline_or_hidden_work_in_moodle(site, tmp_path):
    if site.system != "moodle":
        pytest.skip("only Moodle has these")
    with site.engine.begin() as owner:
        for change in (
            "m_course SET relativedatesmode = 1 WHERE id = 7",
            "m_user_enrolments SET timestart = (SELECT startdate FROM m_course WHERE id = 7) "
            "+ 3 * 86400 WHERE enrolid = 7",
            "m_assign SET nosubmissions = 1 WHERE id = 1052",
            "m_course_modules SET visible = 0 WHERE id = 101053",
        ):
            owner.exec_driver_sql(f"UPDATE {change}")
    drop = shutil.copytree(site.exported, tmp_path / "drop")
    export(site.workspace, "moodle", str(drop), AS_OF)
    work = pd.read_parquet(drop / "assessments.parquet").set_index("id_assessment")
    assert work.optional[[f"2025-10-10105{n}" for n in range(4)]].tolist() == ["0", "0", "1", "1"]
    own = pd.read_parquet(drop / "studentDeadline.parquet").query("id_assessment == '2025-10-101050'")
    assert (work.date["2025-10-101050"][:10], own.date.mode()[0][:10]) == ("2025-10-24", "2025-10-27")


def test_a_moodle_course_with_no_totals_has_no_results_and_a_student_with_none_has_failed(site, tmp_path):
    if site.system != "moodle":
        pytest.skip("only Moodle lacks the row")
    with site.engine.begin() as owner:
        passed = "SELECT itemid, MIN(userid) FROM m_grade_grades WHERE finalgrade = 45 GROUP BY 1 ORDER BY 1"
        (ungraded, _), (graded, idle), *_ = owner.exec_driver_sql(passed).all()
        for change in (
            f"UPDATE m_grade_grades SET finalgrade = NULL WHERE itemid = {ungraded}",
            f"DELETE FROM m_grade_grades WHERE itemid = {graded} AND userid = {idle}",
            f"UPDATE m_user_enrolments SET timeend = 0 WHERE enrolid = {graded} AND userid = {idle}",
        ):
            owner.exec_driver_sql(change)
    export(site.workspace, "moodle", str(tmp_path / "drop"), AS_OF)
    before, after = (
        pd.read_parquet(drop / "studentInfo.parquet").set_index([*COHORT, "id_student"]).final_result
        for drop in (site.exported, tmp_path / "drop")
    )
    changed = after[after.fillna("") != before.fillna("")]
    assert changed.dropna().tolist() == ["Fail"]
    assert set(after[changed[changed.isna()].index[0][:2]].dropna()) == {"Withdrawn"}
