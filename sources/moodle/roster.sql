{% import "site.sql" as site %}
-- A student's tutor is the non-editing teacher who shares a group with them.
WITH {{ site.cohorts() }}, {{ site.enrolments() }},
tutors AS (
  SELECT g.courseid AS course, theirs.userid, MIN(u.username) AS tutor
  FROM {{ site.prefix }}groups g
  JOIN {{ site.prefix }}groups_members staff ON staff.groupid = g.id
  JOIN {{ site.prefix }}context x ON x.contextlevel = 50 AND x.instanceid = g.courseid
  JOIN {{ site.prefix }}role_assignments a ON a.contextid = x.id AND a.userid = staff.userid
  JOIN {{ site.prefix }}role r ON r.id = a.roleid AND r.archetype = 'teacher'
  JOIN {{ site.prefix }}user u ON u.id = staff.userid
  JOIN {{ site.prefix }}groups_members theirs ON theirs.groupid = g.id
  GROUP BY g.courseid, theirs.userid
)
SELECT DISTINCT e.code_module, e.code_presentation, e.id_student, t.tutor,
       CONCAT(u.firstname, ' ', u.lastname) AS name, u.email
FROM enrolments e
JOIN {{ site.prefix }}user u ON u.id = e.userid
LEFT JOIN tutors t ON t.course = e.course AND t.userid = e.userid
WHERE e.ended IS NULL AND e.enddate >= :until_seconds
