{% import "site.sql" as site %}
-- A student's tutor is the teaching assistant of their section.
WITH {{ site.cohorts() }}, {{ site.enrolments() }},
tutors AS (
  SELECT e.course_section_id, MIN(login.unique_id) AS tutor
  FROM canvas.enrollments e
  JOIN canvas.pseudonyms login ON login.user_id = e.user_id AND login.workflow_state = 'active'
  WHERE e.type = 'TaEnrollment' AND e.workflow_state = 'active'
  GROUP BY e.course_section_id
),
addresses AS (
  SELECT DISTINCT ON (user_id) user_id, path AS email
  FROM canvas.communication_channels
  WHERE path_type = 'email' AND workflow_state = 'active'
  ORDER BY user_id, position
)
SELECT e.code_module, e.code_presentation, e.id_student, MIN(t.tutor) AS tutor, MIN(u.name) AS name,
       MIN(a.email) AS email
FROM enrolments e
JOIN canvas.users u ON u.id = e.user_id
LEFT JOIN tutors t ON t.course_section_id = e.course_section_id
LEFT JOIN addresses a ON a.user_id = e.user_id
WHERE e.ended IS NULL AND e.end_at >= :until
GROUP BY e.code_module, e.code_presentation, e.id_student
