{# Moodle 4.5 and later, on PostgreSQL or MariaDB. What differs between sites is here, at the top. #}
{% set prefix = "mdl_" %}
{# Your site's address, for links, as in https://moodle.example #}
{% set url = "" %}
{# Moodle has no terms. `module` and `presentation` turn a course `c` and its `category` into a cohort.
   A module's name must be the same each term, so cut any year from it. #}
{% set from_seconds = "to_timestamp" if dialect == "postgresql" else "FROM_UNIXTIME" %}
{% set start_month = "SUBSTRING(CONCAT(" ~ from_seconds ~ "(c.startdate + 86400)), 1, 7)" %}
{% set module = "c.shortname" %}
{% set presentation = start_month %}
{# What identifies a user `u`. To match a records system, "u.idnumber" is usual. Choose before the first night. #}
{% set student = "u.id" %}
{# Where a course total has no grade to pass, the share of it that passes. #}
{% set pass_share = 0.5 %}
{# Days after a course's end from which its totals are results. #}
{% set results_days = 21 %}

{# Moodle's times are Unix seconds, and 0 is unset. #}
{% macro moment(seconds) -%}
  {% if dialect == "postgresql" %}to_timestamp(NULLIF({{ seconds }}, 0))
  {%- else %}(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL NULLIF({{ seconds }}, 0) SECOND){% endif %}
{%- endmacro %}

{# What is due at midnight is due on the day before. #}
{% macro deadline(seconds) -%}
  {{ moment("(NULLIF(" ~ seconds ~ ", 0) - 1)") }}
{%- endmacro %}

{% macro link(path) -%}
  {% if url %}CONCAT('{{ url.rstrip("/") }}', {{ path }}){% else %}NULL{% endif %}
{%- endmacro %}

{# A one-day workshop or a standing library course is no cohort, and would have the drop refused. #}
{% macro cohorts() -%}
cohorts AS (
  SELECT c.id AS course, {{ module }} AS code_module, {{ presentation }} AS code_presentation,
         c.startdate, c.enddate, c.relativedatesmode
  FROM {{ prefix }}course c
  JOIN {{ prefix }}course_categories category ON category.id = c.category
  WHERE c.startdate > 0 AND c.startdate < :until_seconds AND c.enddate - c.startdate BETWEEN 8 * 86400 AND 1095 * 86400
    AND (c.visible = 1 OR c.enddate < :until_seconds)
),
people AS (SELECT u.id AS userid, {{ student }} AS id_student FROM {{ prefix }}user u)
{%- endmacro %}

{# Students' enrolments, one for each method. Unenrolling deletes the enrolment and the role, so those come
   from the log. The export keeps the ones from before :since. #}
{% macro enrolments() -%}
events AS (
  SELECT courseid AS course, relateduserid AS userid, target, action, objectid, timecreated
  FROM {{ prefix }}logstore_standard_log
  WHERE timecreated >= :since_seconds AND component = 'core' AND target IN ('user_enrolment', 'role')
),
learners AS (
  SELECT x.instanceid AS course, a.userid
  FROM {{ prefix }}role_assignments a
  JOIN {{ prefix }}context x ON x.id = a.contextid AND x.contextlevel = 50
  JOIN {{ prefix }}role r ON r.id = a.roleid AND r.archetype = 'student'
  UNION
  SELECT v.course, v.userid
  FROM events v
  JOIN {{ prefix }}role r ON r.id = v.objectid AND r.archetype = 'student'
  WHERE v.target = 'role' AND v.action = 'unassigned'
),
methods AS (
  SELECT e.courseid AS course, ue.userid, COALESCE(NULLIF(ue.timestart, 0), ue.timecreated) AS joined,
         CASE WHEN ue.timeend BETWEEN 1 AND :until_seconds THEN ue.timeend
              WHEN ue.status = 1 THEN ue.timemodified
              WHEN e.status = 1 THEN e.timemodified END AS ended
  FROM {{ prefix }}user_enrolments ue
  JOIN {{ prefix }}enrol e ON e.id = ue.enrolid
  UNION ALL
  SELECT course, userid, MIN(CASE WHEN action = 'created' THEN timecreated END),
         MAX(CASE WHEN action = 'deleted' THEN timecreated END)
  FROM events
  WHERE target = 'user_enrolment'
  GROUP BY course, userid, objectid
  HAVING MAX(CASE WHEN action = 'deleted' THEN timecreated END) IS NOT NULL
),
enrolments AS (
  SELECT k.course, k.code_module, k.code_presentation, k.enddate, m.userid, p.id_student, m.joined, m.ended
  FROM methods m
  JOIN learners l ON l.course = m.course AND l.userid = m.userid
  JOIN cohorts k ON k.course = m.course
  JOIN people p ON p.userid = m.userid
  -- A course that was reset and reused still has the events of earlier terms.
  WHERE m.ended IS NULL OR m.ended >= k.startdate
)
{%- endmacro %}

{# Assignments and quizzes. An identifier carries the presentation, since a reused course keeps its activities. #}
{% macro work() -%}
activities AS (
  SELECT 'assign' AS kind, id, course, name, duedate, cutoffdate, nosubmissions FROM {{ prefix }}assign
  UNION ALL
  SELECT 'quiz', id, course, name, timeclose, timeclose, 0 FROM {{ prefix }}quiz
),
work AS (
  SELECT k.course, k.code_module, k.code_presentation, k.startdate, k.relativedatesmode,
         CONCAT(k.code_presentation, '-', cm.id) AS id_assessment, cm.id AS cmid, cm.visible, cm.availability,
         a.kind, a.id AS instance, a.name, a.duedate, a.cutoffdate, a.nosubmissions,
         i.id AS item, i.aggregationcoef2, i.grademin,
         CASE WHEN i.gradetype IN (1, 2) THEN NULLIF(i.grademax - i.grademin, 0) END AS max_score
  FROM activities a
  JOIN cohorts k ON k.course = a.course
  JOIN {{ prefix }}modules m ON m.name = a.kind
  JOIN {{ prefix }}course_modules cm ON cm.module = m.id AND cm.instance = a.id AND cm.deletioninprogress = 0
  LEFT JOIN {{ prefix }}grade_items i
    ON i.itemtype = 'mod' AND i.itemmodule = a.kind AND i.iteminstance = a.id AND i.itemnumber = 0
)
{%- endmacro %}
