"""`nesydrop export` from a simulated Moodle on PostgreSQL, whose log has 10 million rows.

It needs the servers of `make test-services` on the PATH.
"""

from datetime import date, timedelta
from pathlib import Path

from benchmarks.timing import NESYDROP, row, timed

COURSES, STUDENTS, RESOURCES, DAYS = 200, 50, 40, 200
START = date(2025, 1, 6)
SITE = """
INSERT INTO m_course_categories VALUES (1, 'All');
INSERT INTO m_role VALUES (5, 'student');
INSERT INTO m_modules VALUES (1, 'page');
INSERT INTO m_course SELECT n, 1, 'M' || n, {start}, {start} + 300 * 86400, 0, 1 FROM generate_series(1, {courses}) n;
INSERT INTO m_context SELECT id, 50, id FROM m_course;
INSERT INTO m_enrol SELECT id, id FROM m_course;
INSERT INTO m_user SELECT n FROM generate_series(0, {courses} * {students} - 1) n;
INSERT INTO m_user_enrolments SELECT id, 1 + id / {students}, id, 0, {start} FROM m_user;
INSERT INTO m_role_assignments SELECT id, 5, enrolid, userid FROM m_user_enrolments;
INSERT INTO m_course_modules SELECT n, 1 + n / {resources}, 1, n, 1 FROM generate_series(0, {courses} * {resources} - 1) n;
INSERT INTO m_logstore_standard_log
  SELECT n, 'mod_page', 'viewed', 'course_module', 1, 2, 70, who / {students} * {resources} + what, who,
         1 + who / {students}, NULL, NULL, 'web', {start} + n::bigint * {days} * 86400 / {rows}
  FROM (SELECT n, floor(random() * {courses} * {students})::int AS who, floor(random() * {resources})::int AS what
        FROM generate_series(0, {rows} - 1) n) visits;
CREATE INDEX ON m_logstore_standard_log (timecreated);
ANALYZE;
"""  # noqa: E501


def export(scratch: Path, rows: int = 10_000_000) -> None:
    from tests.sources import databases, moodle_site  # Late, as imports count towards the memory of children.

    timed(NESYDROP, "init", scratch)
    site = scratch / "sources/moodle/site.sql"
    site.write_text(site.read_text().replace('"mdl_"', '"m_"'))
    shape = {"courses": COURSES, "students": STUDENTS, "resources": RESOURCES, "days": DAYS, "rows": rows}
    with databases.postgres() as (engine, address):
        databases.load(engine, moodle_site.DEFINITIONS, {})
        with engine.begin() as owner:
            owner.exec_driver_sql(SITE.format(start=(START - date(1970, 1, 1)).days * 86400, **shape))
        first, further = (
            timed(
                *(NESYDROP, "export", "moodle", "drop", "--as-of", START + timedelta(day)),
                cwd=scratch,
                environment={"NESYDROP_SOURCE_URL": address},
            )
            for day in (DAYS - 2, DAYS - 1)
        )
    name = f"`export` of a further day from {rows:,} log rows"
    row(name, further, f"the first: {first}", f"{further.seconds / first.seconds:.2f}")
