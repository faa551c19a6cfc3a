{% import "site.sql" as site %}
WITH {{ site.cohorts() }}, {{ site.enrolments() }}
SELECT DISTINCT e.code_module, e.code_presentation, e.id_student,
       CASE WHEN e.enddate + {{ site.results_days }} * 86400 >= :until_seconds OR g.userid IS NULL THEN NULL
            WHEN g.finalgrade >= COALESCE(NULLIF(i.gradepass, 0), {{ site.pass_share }} * i.grademax) THEN 'Pass'
            ELSE 'Fail' END AS final_result
FROM enrolments e
LEFT JOIN {{ site.prefix }}grade_items i ON i.courseid = e.course AND i.itemtype = 'course'
LEFT JOIN {{ site.prefix }}grade_grades g ON g.itemid = i.id AND g.userid = e.userid
