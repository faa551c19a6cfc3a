{% import "site.sql" as site %}
-- A course that gives nobody a total has no results. In any other, a student who is still enrolled and has no
-- total did no work. Unenrolling deletes the total, so a leaver's lack of one says nothing.
WITH {{ site.cohorts() }}, {{ site.enrolments() }},
results AS (
  SELECT e.code_module, e.code_presentation, e.id_student,
         CASE WHEN e.enddate + {{ site.results_days }} * 86400 >= :until_seconds THEN NULL
              WHEN MAX(g.finalgrade) OVER (PARTITION BY e.course) IS NULL THEN NULL
              WHEN g.finalgrade >= COALESCE(NULLIF(i.gradepass, 0), {{ site.pass_share }} * i.grademax) THEN 'Pass'
              WHEN g.userid IS NOT NULL OR e.ended IS NULL THEN 'Fail' END AS final_result
  FROM enrolments e
  LEFT JOIN {{ site.prefix }}grade_items i ON i.courseid = e.course AND i.itemtype = 'course'
  LEFT JOIN {{ site.prefix }}grade_grades g ON g.itemid = i.id AND g.userid = e.userid
)
SELECT code_module, code_presentation, id_student, MAX(final_result) AS final_result
FROM results
GROUP BY code_module, code_presentation, id_student
