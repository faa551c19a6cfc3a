{% import "site.sql" as site %}
-- Of a student's deadlines, the one with the lowest `place` holds, and then that with the lowest `turn`.
WITH {{ site.cohorts() }}, {{ site.work() }},
own AS (
  SELECT 'assign' AS kind, assignment AS instance, userid, extensionduedate AS due, 1 AS place, 0 AS turn
  FROM {{ site.prefix }}assign_user_flags
  WHERE extensionduedate > 0
  UNION ALL
  SELECT 'assign', o.assignid, COALESCE(o.userid, m.userid), o.duedate,
         CASE WHEN o.userid IS NULL THEN 3 ELSE 2 END, COALESCE(o.sortorder, 0)
  FROM {{ site.prefix }}assign_overrides o
  LEFT JOIN {{ site.prefix }}groups_members m ON m.groupid = o.groupid
  WHERE o.duedate IS NOT NULL
  UNION ALL
  SELECT 'quiz', o.quiz, COALESCE(o.userid, m.userid), o.timeclose,
         CASE WHEN o.userid IS NULL THEN 3 ELSE 2 END, -COALESCE(NULLIF(o.timeclose, 0), 9999999999)
  FROM {{ site.prefix }}quiz_overrides o
  LEFT JOIN {{ site.prefix }}groups_members m ON m.groupid = o.groupid
  WHERE o.timeclose IS NOT NULL
  UNION ALL
  -- With relative dates, an assignment moves with a student's start.
  SELECT w.kind, w.instance, ue.userid, w.duedate + MIN(ue.timestart) - w.startdate, 4, 0
  FROM work w
  JOIN {{ site.prefix }}enrol e ON e.courseid = w.course
  JOIN {{ site.prefix }}user_enrolments ue ON ue.enrolid = e.id
  WHERE w.relativedatesmode = 1 AND w.kind = 'assign' AND w.duedate > 0
  GROUP BY w.kind, w.instance, ue.userid, w.duedate, w.startdate
  HAVING MIN(ue.timestart) > w.startdate
  UNION ALL
  -- `excluded` is Moodle's word for excused.
  SELECT w.kind, w.instance, g.userid, 0, 0, 0
  FROM work w
  JOIN {{ site.prefix }}grade_grades g ON g.itemid = w.item AND g.excluded > 0
),
ranked AS (
  SELECT kind, instance, userid, due,
         ROW_NUMBER() OVER (PARTITION BY kind, instance, userid ORDER BY place, turn) AS choice
  FROM own
)
SELECT w.id_assessment, p.id_student, {{ site.deadline("r.due") }} AS date,
       CASE WHEN r.due = 0 THEN 1 ELSE 0 END AS excused
FROM ranked r
JOIN work w ON w.kind = r.kind AND w.instance = r.instance
JOIN people p ON p.userid = r.userid
WHERE r.choice = 1
