{# Canvas Data 2, as Instructure's `dap` client replicates it into PostgreSQL. What differs between sites is here. #}
{# Your site's address, for links, as in https://canvas.example #}
{% set url = "" %}
{# These two expressions turn a course `c` and its `term` into a cohort. #}
{% set module = "c.course_code" %}
{% set presentation = "term.name" %}
{# What identifies a user `u`. To match a records system, use "login.sis_user_id". Choose before the first night. #}
{% set student = "u.id" %}
{# The final score that passes, and the days after a course's end from which it is a result. #}
{% set pass_score = 50 %}
{% set results_days = 21 %}

{% macro link(path) -%}
  {% if url %}CONCAT('{{ url.rstrip("/") }}/courses/', {{ path }}){% else %}NULL{% endif %}
{%- endmacro %}

{# What is due at midnight is due on the day before. #}
{% macro deadline(moment) -%}
  ({{ moment }} - INTERVAL '1 second')
{%- endmacro %}

{# A section's dates come before the course's, and those before the term's. A merged user counts as the new one.
   A one-day workshop or a standing library course is no cohort, and would have the drop refused. #}
{% macro cohorts() -%}
dated AS (
  SELECT c.id AS course, {{ module }} AS code_module, {{ presentation }} AS code_presentation,
         MIN(COALESCE(s.start_at, c.start_at, term.start_at)) AS start_at,
         MAX(COALESCE(s.end_at, c.conclude_at, term.end_at)) AS end_at
  FROM canvas.courses c
  JOIN canvas.enrollment_terms term ON term.id = c.enrollment_term_id
  LEFT JOIN canvas.course_sections s ON s.course_id = c.id AND s.workflow_state <> 'deleted'
  WHERE c.workflow_state IN ('available', 'completed')
  GROUP BY 1, 2, 3
),
cohorts AS (
  SELECT course, code_module, code_presentation, start_at, end_at
  FROM dated
  WHERE start_at < :until AND end_at - start_at BETWEEN INTERVAL '8 days' AND INTERVAL '1095 days'
),
people AS (
  SELECT DISTINCT ON (old.id) old.id AS user_id, {{ student }} AS id_student
  FROM canvas.users old
  JOIN canvas.users u ON u.id = COALESCE(old.merged_into_user_id, old.id)
  LEFT JOIN canvas.pseudonyms login ON login.user_id = u.id AND login.sis_user_id IS NOT NULL
  ORDER BY old.id, login.id
)
{%- endmacro %}

{# Deleted and inactive enrolments are the withdrawals, and `updated_at` is their only date. #}
{% macro enrolments() -%}
enrolments AS (
  SELECT k.course, k.code_module, k.code_presentation, k.end_at, e.id, e.user_id, e.course_section_id,
         p.id_student, e.created_at AS joined,
         CASE WHEN e.workflow_state IN ('deleted', 'inactive') THEN e.updated_at
              WHEN e.workflow_state = 'completed' THEN COALESCE(e.completed_at, e.updated_at) END AS ended
  FROM canvas.enrollments e
  JOIN cohorts k ON k.course = e.course_id
  JOIN people p ON p.user_id = e.user_id
  WHERE e.type = 'StudentEnrollment' AND e.workflow_state IN ('active', 'completed', 'deleted', 'inactive')
)
{%- endmacro %}

{% macro work() -%}
work AS (
  SELECT k.course, k.code_module, k.code_presentation, a.id, a.title, a.lock_at, a.assignment_group_id,
         NULLIF(a.points_possible, 0) AS points, CAST(a.submission_types AS text) AS kinds,
         a.omit_from_final_grade,
         -- Work that is set to sections or individuals has only their own deadlines.
         CASE WHEN a.only_visible_to_overrides IS NOT TRUE THEN a.due_at END AS due_at
  FROM canvas.assignments a
  JOIN cohorts k ON k.course = a.context_id
  WHERE a.workflow_state = 'published'
)
{%- endmacro %}
