{% import "site.sql" as site %}
WITH {{ site.cohorts() }}, {{ site.work() }}
SELECT s.assignment_id AS id_assessment, p.id_student, COALESCE(s.excused, false) AS excused,
       CASE WHEN s.excused IS NOT TRUE THEN {{ site.deadline("s.cached_due_date") }} END AS date
FROM canvas.submissions s
JOIN work w ON w.id = s.assignment_id
JOIN people p ON p.user_id = s.user_id
WHERE s.excused OR s.cached_due_date IS DISTINCT FROM w.due_at AND s.cached_due_date IS NOT NULL
