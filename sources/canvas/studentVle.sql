{% import "site.sql" as site %}
-- The log holds requests. A student's successful ones for one resource in one minute are one visit.
WITH {{ site.cohorts() }},
visits AS (
  SELECT DISTINCT course_id, user_id, date_trunc('minute', "timestamp") AS minute,
         CASE WHEN quiz_id IS NOT NULL THEN CONCAT('quizzes/', quiz_id)
              WHEN discussion_id IS NOT NULL THEN CONCAT('discussion_topics/', discussion_id)
              WHEN assignment_id IS NOT NULL THEN CONCAT('assignments/', assignment_id)
              ELSE COALESCE(SUBSTRING(url FROM '/(pages/[^/?#]+|files/[0-9]+)'), 'modules') END AS id_site
  FROM canvas_logs.web_logs
  WHERE "timestamp" >= :since AND "timestamp" < :until
    AND real_user_id IS NULL AND CAST(http_status AS text) < '400' AND url NOT LIKE '%/ping'
)
SELECT k.code_module, k.code_presentation, p.id_student, v.id_site, v.minute AS date, 1 AS sum_click
FROM visits v
JOIN cohorts k ON k.course = v.course_id
JOIN people p ON p.user_id = v.user_id
ORDER BY v.minute
