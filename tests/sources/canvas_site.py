"""The simulated campus as Canvas Data 2 would replicate it, with each trap that its queries must avoid."""

from collections import defaultdict
from datetime import UTC, timedelta
from itertools import count
from uuid import UUID

import pandas as pd

from tests.sources.campus import moment, with_course

ID, N, TIME, STATE = "id bigint PRIMARY KEY", "bigint", "timestamp", "workflow_state canvas.state"
PREPARATION = """
CREATE SCHEMA canvas; CREATE SCHEMA canvas_logs;
CREATE TYPE canvas.state AS ENUM ('active', 'available', 'claimed', 'completed', 'deleted', 'graded',
    'inactive', 'invited', 'locked', 'published', 'unpublished', 'unsubmitted');
CREATE TYPE canvas.kind AS ENUM ('none', 'on_paper', 'online_quiz', 'online_upload', 'external_tool');
CREATE TYPE canvas_logs.status AS ENUM ('200', '302', '401', '500');
"""
CONTENT = f"{ID}, context_id {N}, context_type text"
DEFINITIONS = f"""
canvas.courses {ID}, course_code text, enrollment_term_id {N}, {STATE}, start_at {TIME}, conclude_at {TIME}
canvas.enrollment_terms {ID}, name text, start_at {TIME}, end_at {TIME}
canvas.course_sections {ID}, course_id {N}, {STATE}, start_at {TIME}, end_at {TIME}
canvas.enrollments {ID}, user_id {N}, course_id {N}, course_section_id {N}, type text, {STATE}, created_at {TIME}, updated_at {TIME}, completed_at {TIME}
canvas.users {ID}, name text, merged_into_user_id {N}
canvas.pseudonyms {ID}, user_id {N}, sis_user_id text, unique_id text, {STATE}
canvas.communication_channels {ID}, user_id {N}, path text, path_type text, position integer, {STATE}
canvas.assignment_groups {ID}, group_weight double precision
canvas.assignments {CONTENT}, title text, {STATE}, due_at {TIME}, lock_at {TIME}, points_possible double precision, submission_types canvas.kind[], omit_from_final_grade boolean, only_visible_to_overrides boolean, assignment_group_id {N}
canvas.submissions {ID}, assignment_id {N}, user_id {N}, {STATE}, submitted_at {TIME}, graded_at {TIME}, posted_at {TIME}, score double precision, grader_id {N}, cached_due_date {TIME}, excused boolean, late_policy_status text
canvas.scores {ID}, enrollment_id {N}, course_score boolean, final_score double precision, override_score double precision
canvas.quizzes {CONTENT}, title text, {STATE}
canvas.discussion_topics {CONTENT}, title text, {STATE}
canvas.wiki_pages {CONTENT}, title text, url text, {STATE}
canvas.attachments {CONTENT}, display_name text, file_state text
canvas_logs.web_logs id uuid, "timestamp" {TIME}, user_id {N}, real_user_id {N}, course_id {N}, assignment_id {N}, quiz_id {N}, discussion_id {N}, url text, http_status canvas_logs.status
"""  # noqa: E501
SITE = {'url = ""': 'url = "https://canvas.example"', 'student = "u.id"': 'student = "login.sis_user_id"'}
"""What this site changes in site.sql."""
WORDS = {"forum": "discussion", "resource": "file", "url": "file", "book": "page", "glossary": "page"}
PATHS = {
    "course": "modules",
    "discussion": "discussion_topics/{}",
    "file": "files/{}",
    "page": "pages/notes-{}",
    "quiz": "quizzes/{}",
}
USERS, MERGED = 5_000_000, 7_000_000
"""Canvas's own numbers for users are not the university's."""


def utc(text, hours=9):
    return (when := moment(text, hours)) and when.astimezone(UTC).replace(tzinfo=None)


class CanvasSite:
    def __init__(self, tables):
        tables["vle"] = tables["vle"].replace({"activity_type": WORDS})
        # Canvas keeps the last attempt.
        tables["studentAssessment"] = tables["studentAssessment"].drop_duplicates(
            ["id_assessment", "id_student"], keep="last"
        )
        self.tables, self.rows, self._ids = tables, defaultdict(list), count(10_000_000)
        self._courses()
        self._enrolments()
        self._resources_and_visits()
        self._coursework()
        # The direct drop names its resources as Canvas does, so that their features add up in one order.
        kinds = tables["vle"].set_index("id_site").activity_type
        paths = {site: PATHS[kind].format(site) for site, kind in kinds.items()}
        for name in ("vle", "studentVle"):
            tables[name] = tables[name].assign(id_site=tables[name].id_site.map(paths))

    def add(self, table, **values):
        self.rows[f"canvas.{table}"].append(row := {"id": next(self._ids)} | values)
        return row["id"]

    def _courses(self):
        """The dates are the term's, the course's or the section's, and those that rank lower are wrong."""
        for c in with_course(self.tables, "courses"):
            right = utc(c.start_date, 0), utc(c.end_date, 24)
            wrong, unset = tuple(when + timedelta(days=30) for when in right), (None, None)
            term, course, section = [(right, unset, unset), (wrong, right, unset), (unset, wrong, right)][
                c.Index % 3
            ]
            term_id = self.add("enrollment_terms", name=c.code_presentation, start_at=term[0], end_at=term[1])
            own = {
                "course_code": c.code_module,
                "enrollment_term_id": term_id,
                "start_at": course[0],
                "conclude_at": course[1],
            }
            self.add("courses", id=c.course, workflow_state="available", **own)
            self.add("courses", workflow_state="deleted", **own)
            for days in (1, 3650):
                span = {"start_at": right[0], "conclude_at": right[0] + timedelta(days=days)}
                self.add(
                    "courses", workflow_state="available", **own | span | {"course_code": f"Library {days}"}
                )
            self.add(
                "course_sections",
                course_id=c.course,
                workflow_state="active",
                start_at=section[0],
                end_at=section[1],
            )
            for person, kind in ((1, "TeacherEnrollment"), (2, "StudentViewEnrollment")):
                self.add(
                    "enrollments",
                    user_id=USERS + person,
                    course_id=c.course,
                    type=kind,
                    workflow_state="active",
                )
        for person in {1, 2, *self.tables["studentInfo"].id_student}:
            user = self.add("users", id=USERS + person, name=f"Simulated Student {person}")
            self.add("users", id=MERGED + person, merged_into_user_id=user)
            self.add("pseudonyms", user_id=user, sis_user_id=str(person), workflow_state="active")
            address = {"path": f"student{person}@campus.example", "path_type": "email", "position": 1}
            self.add("communication_channels", user_id=user, workflow_state="active", **address)

    def _enrolments(self):
        results = {
            (row.course, row.id_student): row.final_result for row in with_course(self.tables, "studentInfo")
        }
        tutors = {(row.course, row.id_student): row.tutor for row in with_course(self.tables, "roster")}
        for row in with_course(self.tables, "studentRegistration"):
            joined, left, section = (
                utc(row.date_registration),
                utc(row.date_unregistration, 17),
                next(self._ids),
            )
            own = {"user_id": USERS + row.id_student, "course_id": row.course, "type": "StudentEnrollment"}
            if (
                not left
                and row.id_student % 5 == 0
                and joined < (moved := utc(row.start_date) + timedelta(days=8))
            ):
                self.add("enrollments", **own, workflow_state="deleted", created_at=joined, updated_at=moved)
                joined = moved
            state = ("deleted", "inactive")[row.Index % 2] if left else "active"
            dates = {"created_at": joined, "updated_at": left or utc(row.end_date)}
            enrolment = self.add(
                "enrollments", **own, **dates, workflow_state=state, course_section_id=section
            )
            passed = results[row.course, row.id_student] == "Passed"
            score = (
                {"final_score": 20, "override_score": 60 if passed else None}
                if row.Index % 2
                else {"final_score": 20 + 50 * passed}
            )
            self.add("scores", enrollment_id=enrolment, course_score=True, **score)
            self.add("scores", enrollment_id=enrolment, course_score=False, final_score=100)
            if pd.notna(tutor := tutors.get((row.course, row.id_student))):
                user = self.add("users")
                self.add("pseudonyms", user_id=user, unique_id=tutor, workflow_state="active")
                self.add(
                    "enrollments",
                    user_id=user,
                    course_section_id=section,
                    type="TaEnrollment",
                    workflow_state="active",
                )

    def _resources_and_visits(self):
        requests = {}
        for row in with_course(self.tables, "vle"):
            own, path = (
                {"id": row.id_site, "context_id": row.course, "context_type": "Course"},
                f"/courses/{row.course}",
            )
            request = {"url": path, "quiz_id": None, "discussion_id": None}
            if row.activity_type == "quiz":
                request["quiz_id"] = self.add("quizzes", **own, title=row.title, workflow_state="available")
            elif row.activity_type == "discussion":
                request["discussion_id"] = self.add(
                    "discussion_topics", **own, title=row.title, workflow_state="active"
                )
            elif row.activity_type == "page":
                self.add(
                    "wiki_pages", **own, title=row.title, url=f"notes-{row.id_site}", workflow_state="active"
                )
                request["url"] = f"/api/v1{path}/pages/notes-{row.id_site}?module_item_id=3"
            elif row.activity_type == "file":
                self.add("attachments", **own, display_name=row.title, file_state="available")
                request["url"] = f"{path}/files/{row.id_site}/download"
            requests[row.id_site] = request
        log = self.rows["canvas_logs.web_logs"]
        for row in with_course(self.tables, "studentVle"):
            user, first = row.id_student + (MERGED if row.Index % 50 == 0 else USERS), utc(row.date)
            visit = requests[row.id_site] | {
                "user_id": user,
                "course_id": row.course,
                "http_status": "200",
                "real_user_id": None,
            }
            for minute in range(row.sum_click):
                log.append(
                    visit | {"id": UUID(int=next(self._ids)), "timestamp": first + timedelta(minutes=minute)}
                )
            if row.Index % 40 == 0:
                log.append(log[-1])
                log.append(
                    log[-1] | {"id": UUID(int=next(self._ids)), "timestamp": first + timedelta(seconds=2)}
                )
                for no_visit in (
                    {"real_user_id": USERS + 1},
                    {"http_status": "401"},
                    {"url": "/api/v1/courses/2/ping"},
                ):
                    log.append(log[-1] | visit | no_visit | {"timestamp": first - timedelta(hours=1)})

    def _coursework(self):
        done = {
            (row.id_assessment, row.id_student): row for row in with_course(self.tables, "studentAssessment")
        }
        deadlines = {
            (row.id_assessment, row.id_student): row for row in with_course(self.tables, "studentDeadline")
        }
        students = defaultdict(list)
        for row in with_course(self.tables, "studentInfo"):
            students[row.course].append(row)
        for work in with_course(self.tables, "assessments"):
            is_quiz, due = work.assessment_type == "quiz", utc(work.date, 24)
            kind = (
                "online_upload"
                if not is_quiz
                else "external_tool"
                if work.title == "Quiz 1"
                else "online_quiz"
            )
            own = {
                "context_id": work.course,
                "title": work.title,
                "due_at": due,
                "lock_at": utc(work.cutoff, 24),
            }
            own |= {
                "points_possible": work.max_score,
                "submission_types": [kind],
                "omit_from_final_grade": work.optional,
            }
            own["assignment_group_id"] = self.add("assignment_groups", group_weight=work.weight)
            self.add("assignments", id=work.id_assessment, workflow_state="published", **own)
            self.add("assignments", workflow_state=("deleted", "unpublished")[work.Index % 2], **own)
            for student in students[work.course]:
                key = work.id_assessment, student.id_student
                row = {"assignment_id": key[0], "user_id": USERS + key[1], "cached_due_date": due}
                row["workflow_state"] = "deleted" if student.final_result == "Withdrawn" else "graded"
                if deadline := deadlines.get(key):
                    row |= (
                        {"excused": True} if deadline.excused else {"cached_due_date": utc(deadline.date, 24)}
                    )
                if handed_in := done.get(key):
                    row["submitted_at"] = utc(handed_in.date_submitted)
                    if pd.notna(handed_in.score):
                        row |= {"score": handed_in.score, "graded_at": utc(handed_in.date_marked, 18)}
                        row["grader_id"] = -work.id_assessment if is_quiz else USERS + 1
                elif student.Index % 2:
                    row |= {"score": 1, "graded_at": due, "late_policy_status": "missing"}
                self.add("submissions", **row)
