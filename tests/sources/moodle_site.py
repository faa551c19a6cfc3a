"""The simulated campus as Moodle's tables would hold it, with each trap that its queries must avoid."""

from collections import Counter, defaultdict
from itertools import count

import pandas as pd

from tests.sources.campus import SCALE, moment, with_course

ID, N, TEXT = "id bigint PRIMARY KEY", "bigint NOT NULL DEFAULT 0", "varchar(255)"
FLAG, MARK = "smallint NOT NULL DEFAULT 0", "numeric(10,5)"
RESOURCES = ("book", "folder", "forum", "glossary", "lesson", "page", "resource", "url", "wiki")
DEFINITIONS = f"""
m_course {ID}, category {N}, shortname {TEXT}, startdate {N}, enddate {N}, relativedatesmode {FLAG}, visible {FLAG}
m_course_categories {ID}, name {TEXT}
m_user {ID}, username {TEXT}, password {TEXT}, firstname {TEXT}, lastname {TEXT}, email {TEXT}
m_enrol {ID}, courseid {N}, status {N}, timemodified {N}
m_user_enrolments {ID}, enrolid {N}, userid {N}, status {N}, timestart {N}, timeend {N}, timecreated {N}, timemodified {N}
m_role {ID}, archetype {TEXT}
m_context {ID}, contextlevel {N}, instanceid {N}
m_role_assignments {ID}, roleid {N}, contextid {N}, userid {N}
m_groups {ID}, courseid {N}
m_groups_members {ID}, groupid {N}, userid {N}
m_modules {ID}, name {TEXT}
m_course_modules {ID}, course {N}, module {N}, instance {N}, visible {FLAG}, availability text, deletioninprogress {FLAG}
m_assign {ID}, course {N}, name {TEXT}, duedate {N}, cutoffdate {N}, grade {N}, nosubmissions {FLAG}, teamsubmission {FLAG}
m_assign_submission {ID}, assignment {N}, userid {N}, groupid {N}, status {TEXT}, attemptnumber {N}, timemodified {N}
m_assign_grades {ID}, assignment {N}, userid {N}, grade {MARK}, attemptnumber {N}, timemodified {N}
m_assign_overrides {ID}, assignid {N}, userid bigint, groupid bigint, sortorder bigint, duedate bigint
m_assign_user_flags {ID}, assignment {N}, userid {N}, extensionduedate {N}
m_quiz {ID}, course {N}, name {TEXT}, timeclose {N}, sumgrades {MARK}, grade {MARK}
m_quiz_attempts {ID}, quiz {N}, userid {N}, preview {FLAG}, state {TEXT}, timefinish {N}, timemodified {N}, sumgrades {MARK}
m_quiz_overrides {ID}, quiz {N}, userid bigint, groupid bigint, timeclose bigint
m_grade_items {ID}, courseid {N}, itemtype {TEXT}, itemmodule {TEXT}, iteminstance bigint, itemnumber bigint, gradetype {FLAG}, grademax {MARK}, grademin {MARK}, gradepass {MARK}, aggregationcoef2 {MARK}
m_grade_grades {ID}, itemid {N}, userid {N}, finalgrade {MARK}, excluded {N}
m_logstore_standard_log {ID}, component {TEXT}, action {TEXT}, target {TEXT}, objectid bigint, edulevel {FLAG}, contextlevel {N}, contextinstanceid {N}, userid {N}, courseid bigint, relateduserid bigint, realuserid bigint, origin {TEXT}, timecreated {N}
""" + "\n".join(f"m_{kind} {ID}, name {TEXT}" for kind in RESOURCES)  # noqa: E501
SITE = {
    'prefix = "mdl_"': 'prefix = "m_"',
    'url = ""': 'url = "https://moodle.example"',
    'module = "c.shortname"': 'module = "SUBSTRING(c.shortname, 1, 6)"',
    "presentation = start_month": 'presentation = "category.name"',
}
"""What this site changes in site.sql."""
STUDENT, TUTOR = 5, 4
MODULES = ("assign", "quiz", *RESOURCES)
DAY, WORK = 86400, 100_000


def seconds(text, hours=9):
    return int(when.timestamp()) if (when := moment(text, hours)) else 0


class MoodleSite:
    def __init__(self, tables):
        tables["vle"] = tables["vle"].replace({"activity_type": {"quiz": "lesson"}})
        self.tables, self.rows, self._ids = tables, defaultdict(list), count(1_000_000)
        self._courses()
        self._enrolments()
        self._resources_and_visits()
        self._assessments()
        self._submissions()
        self._deadlines()

    def add(self, table, **values):
        self.rows[f"m_{table}"].append(row := {"id": next(self._ids)} | values)
        return row["id"]

    def event(self, row, target, action, objectid, when):
        values = {"component": "core", "target": target, "action": action, "objectid": objectid, "userid": 2}
        values |= {
            "courseid": row.course,
            "relateduserid": row.id_student,
            "timecreated": when,
            "origin": "cli",
        }
        self.add("logstore_standard_log", **values)

    def group(self, course, *members):
        group = self.add("groups", courseid=course)
        for member in members:
            self.add("groups_members", groupid=group, userid=member)
        return group

    def _courses(self):
        for number, name in enumerate(MODULES):
            self.add("modules", id=number, name=name)
        self.add("role", id=STUDENT, archetype="student")
        self.add("role", id=TUTOR, archetype="teacher")
        self.add("course", id=1, shortname="The site", visible=1)
        for c in with_course(self.tables, "courses"):
            category = self.add("course_categories", name=c.code_presentation)
            dates = {"startdate": seconds(c.start_date, 0), "enddate": seconds(c.end_date, 24)}
            name, is_shown = f"{c.code_module} {c.code_presentation}", int(c.start_date > "2025")
            self.add("course", id=c.course, category=category, shortname=name, visible=is_shown, **dates)
            self.add(
                "course",
                category=category,
                shortname=f"Draft {name}"[:20],
                visible=0,
                startdate=dates["startdate"],
                enddate=2**31,
            )
            for days in (1, 3650):
                span = {"startdate": dates["startdate"], "enddate": dates["startdate"] + days * DAY}
                self.add("course", category=category, shortname=f"Library {days}", visible=1, **span)
            self.add("context", id=c.course, contextlevel=50, instanceid=c.course)
            self.add("enrol", id=c.course, courseid=c.course)
            self.add("enrol", id=c.course + 500, courseid=c.course)
            self.add(
                "grade_items", id=c.course, courseid=c.course, itemtype="course", grademax=100, gradepass=40
            )
            self.add("user_enrolments", enrolid=c.course, userid=1, timecreated=dates["startdate"])
            self.add("role_assignments", roleid=TUTOR, contextid=c.course, userid=1)
        for person in {1, 2, *self.tables["studentInfo"].id_student}:
            names = {"firstname": "Simulated", "lastname": f"Student {person}", "password": "never-exported"}
            self.add("user", id=person, email=f"student{person}@campus.example", **names)
        tutors = {name: self.add("user", username=name) for name in set(self.tables["roster"].tutor.dropna())}
        for row in with_course(self.tables, "roster"):
            if pd.notna(row.tutor):
                self.group(row.course, row.id_student, tutors[row.tutor])
                self.add("role_assignments", roleid=TUTOR, contextid=row.course, userid=tutors[row.tutor])

    def _enrolments(self):
        """A leaver is suspended, or unenrolled, which leaves only the log. A stayer may have two methods."""
        results = {
            (row.course, row.id_student): row.final_result for row in with_course(self.tables, "studentInfo")
        }
        for row in with_course(self.tables, "studentRegistration"):
            joined, left, result = (
                seconds(row.date_registration),
                seconds(row.date_unregistration, 17),
                results[row.course, row.id_student],
            )
            who = {"userid": row.id_student, "timecreated": joined}
            was_logged = joined > seconds(row.start_date) - 27 * DAY
            if left and was_logged:
                self.event(row, "user_enrolment", "created", enrolment := next(self._ids), joined)
                self.event(row, "user_enrolment", "deleted", enrolment, left)
                self.event(row, "role", "unassigned", STUDENT, left)
                continue
            self.add("role_assignments", roleid=STUDENT, contextid=row.course, userid=row.id_student)
            if left:
                self.add("user_enrolments", enrolid=row.course, status=1, timemodified=left, **who)
                if result == "Withdrawn":
                    self.add("grade_grades", itemid=row.course, userid=row.id_student, finalgrade=3)
                continue
            cleaned_up = seconds(row.end_date) + 30 * DAY
            self.add("user_enrolments", enrolid=row.course, timeend=cleaned_up, **who)
            if row.id_student % 5 == 0:
                self.add(
                    "user_enrolments",
                    enrolid=row.course + 500,
                    timeend=seconds(row.start_date) + 12 * DAY,
                    **who,
                )
            self.add(
                "grade_grades",
                itemid=row.course,
                userid=row.id_student,
                finalgrade=45 if result == "Passed" else 20,
            )

    def _resources_and_visits(self):
        kinds = dict(self.tables["vle"][["id_site", "activity_type"]].values)
        for row in with_course(self.tables, "vle"):
            if row.activity_type != "course":
                instance, module = (
                    self.add(row.activity_type, name=row.title),
                    MODULES.index(row.activity_type),
                )
                self.add(
                    "course_modules",
                    id=row.id_site,
                    course=row.course,
                    module=module,
                    instance=instance,
                    visible=1,
                )
        for row in with_course(self.tables, "studentVle"):
            place = (50, row.course) if kinds[row.id_site] == "course" else (70, row.id_site)
            visit = dict(zip(("contextlevel", "contextinstanceid"), place, strict=True))
            visit |= {"userid": row.id_student, "courseid": row.course, "edulevel": 2, "realuserid": None}
            visit |= {"timecreated": seconds(row.date), "origin": "ws" if row.Index % 2 else "web"}
            for _ in range(row.sum_click):
                self.add("logstore_standard_log", **visit)
            if row.Index % 40 == 0:
                earlier_term = {"timecreated": visit["timecreated"] - 200 * DAY}
                for no_visit in ({"origin": "cli"}, {"origin": "restore"}, {"realuserid": 1}, earlier_term):
                    self.add("logstore_standard_log", **visit | no_visit)

    def _assessments(self):
        for row in with_course(self.tables, "assessments"):
            kind, is_scale = "quiz" if row.assessment_type == "quiz" else "assign", row.title == "Essay"
            work = {"id": row.id_assessment, "course": row.course, "name": row.title}
            if kind == "quiz":
                self.add(
                    kind,
                    **work,
                    timeclose=seconds(row.date, 24),
                    sumgrades=4 * row.max_score,
                    grade=row.max_score,
                )
            else:
                dates = {"duedate": seconds(row.date, 24), "cutoffdate": seconds(row.cutoff, 24)}
                self.add(kind, **work, **dates, grade=-7 if is_scale else row.max_score)
            restriction = '{"op":"&","c":[{"type":"%s"}]}' % ("group" if row.optional else "date")
            place = {"course": row.course, "module": MODULES.index(kind), "instance": row.id_assessment}
            self.add(
                "course_modules", id=WORK + row.id_assessment, visible=1, availability=restriction, **place
            )
            item = {"itemtype": "mod", "itemmodule": kind, "iteminstance": row.id_assessment, "itemnumber": 0}
            item |= {
                "gradetype": 1 + is_scale,
                "grademin": int(is_scale),
                "aggregationcoef2": row.weight / 100,
            }
            self.add(
                "grade_items",
                id=row.id_assessment,
                grademax=len(SCALE) if is_scale else row.max_score,
                **item,
            )
            if row.title == "Project":
                binned = self.add("assign", course=row.course, name="Binned", duedate=seconds(row.start_date))
                self.add("course_modules", **place | {"instance": binned}, visible=1, deletioninprogress=1)

    def _submissions(self):
        attempts = Counter()
        for row in with_course(self.tables, "studentAssessment"):
            attempt = attempts[row.id_assessment, row.id_student]
            attempts[row.id_assessment, row.id_student] += 1
            submitted, marked, is_marked = (
                seconds(row.date_submitted),
                seconds(row.date_marked, 18),
                pd.notna(row.score),
            )
            if row.assessment_type == "quiz":
                theirs = {
                    "quiz": row.id_assessment,
                    "userid": row.id_student,
                    "timefinish": submitted,
                    "timemodified": marked,
                }
                self.add(
                    "quiz_attempts",
                    **theirs,
                    state="finished",
                    sumgrades=4 * row.score if is_marked else None,
                )
                self.add("quiz_attempts", **theirs, state="finished", sumgrades=1, preview=1)
                self.add("quiz_attempts", **theirs, state="abandoned", sumgrades=1)
                continue
            theirs = {"assignment": row.id_assessment, "userid": row.id_student, "attemptnumber": attempt}
            team = (
                {"userid": 0, "groupid": self.group(row.course, row.id_student)} if row.Index % 9 == 0 else {}
            )
            if submitted:
                self.add("assign_submission", **theirs | team, status="submitted", timemodified=submitted)
            grade = row.score + (row.title == "Essay") if is_marked else -1
            self.add("assign_grades", **theirs, grade=grade, timemodified=marked or submitted)
        for row in with_course(self.tables, "studentInfo"):
            if (report := 1000 + 10 * (row.course - 2), row.id_student) not in attempts:
                theirs = {
                    "assignment": report,
                    "userid": row.id_student,
                    "timemodified": seconds(row.start_date),
                }
                self.add("assign_submission", **theirs, status="new" if row.Index % 2 else "draft")
                self.add("assign_grades", **theirs, grade=0)

    def _deadlines(self):
        """Each comes by another road, and has one that ranks lower beside it."""
        for row in with_course(self.tables, "studentDeadline"):
            due, person, road = seconds(row.date, 24), row.id_student, row.Index % 3
            wrong, groups = due - 5 * DAY, [self.group(row.course, person) for _ in range(2)]
            if row.excused:
                self.add(
                    "grade_grades", itemid=row.id_assessment, userid=person, excluded=seconds(row.start_date)
                )
            elif row.assessment_type == "quiz":
                self.add(
                    "quiz_overrides",
                    quiz=row.id_assessment,
                    groupid=groups[0],
                    timeclose=wrong if road else due + DAY,
                )
                whose = {"groupid": groups[1]} if road else {"userid": person}
                self.add("quiz_overrides", quiz=row.id_assessment, timeclose=due, **whose)
            else:
                work = {"assignid": row.id_assessment}
                self.add("assign_overrides", **work, groupid=groups[0], sortorder=2, duedate=due + DAY)
                self.add(
                    "assign_overrides", **work, groupid=groups[1], sortorder=1, duedate=wrong if road else due
                )
                if road:
                    self.add("assign_overrides", **work, userid=person, duedate=due if road == 1 else wrong)
                self.add(
                    "assign_user_flags",
                    assignment=row.id_assessment,
                    userid=person,
                    extensionduedate=due * (road == 2),
                )
