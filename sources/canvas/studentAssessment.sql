{% import "site.sql" as site %}
-- Deleted submissions count: they are those of students who left, and "has no marks" would give the outcome
-- away in training. A row exists before work is handed in, and a late policy may mark missing work.
WITH {{ site.cohorts() }}, {{ site.work() }}
SELECT s.assignment_id AS id_assessment, p.id_student, s.submitted_at AS date_submitted,
       CASE WHEN w.points IS NOT NULL THEN s.score END AS score,
       CASE WHEN s.score IS NOT NULL THEN COALESCE(s.posted_at, s.graded_at) END AS date_marked
FROM canvas.submissions s
JOIN work w ON w.id = s.assignment_id
JOIN people p ON p.user_id = s.user_id
WHERE s.submitted_at IS NOT NULL OR (s.score > 0 AND s.late_policy_status IS DISTINCT FROM 'missing')
