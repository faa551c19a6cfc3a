{% import "site.sql" as site %}
-- `scores` holds today's values, so it gives outcomes and nothing else.
WITH {{ site.cohorts() }}, {{ site.enrolments() }}
SELECT e.code_module, e.code_presentation, e.id_student,
       CASE WHEN e.end_at + INTERVAL '{{ site.results_days }} days' >= :until THEN NULL
            WHEN MAX(COALESCE(s.override_score, s.final_score)) >= {{ site.pass_score }} THEN 'Pass'
            WHEN MAX(COALESCE(s.override_score, s.final_score)) < {{ site.pass_score }} THEN 'Fail' END AS final_result
FROM enrolments e
LEFT JOIN canvas.scores s ON s.enrollment_id = e.id AND s.course_score
GROUP BY e.code_module, e.code_presentation, e.id_student, e.end_at
