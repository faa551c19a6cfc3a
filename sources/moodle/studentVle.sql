{% import "site.sql" as site %}
-- Visits: not the work of scheduled tasks, nor of staff logged in as a student. The export keeps students' only.
WITH {{ site.cohorts() }}
SELECT k.code_module, k.code_presentation, p.id_student,
       CASE WHEN l.contextlevel = 70 THEN l.contextinstanceid ELSE 0 END AS id_site,
       {{ site.moment("l.timecreated") }} AS date, 1 AS sum_click
FROM {{ site.prefix }}logstore_standard_log l
JOIN cohorts k ON k.course = l.courseid
JOIN people p ON p.userid = l.userid
WHERE l.timecreated >= :since_seconds AND l.timecreated < :until_seconds
  AND l.origin IN ('web', 'ws') AND l.realuserid IS NULL AND l.edulevel = 2
