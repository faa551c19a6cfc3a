{% import "site.sql" as site %}
-- Marks come from the activities' own tables. The gradebook loses those of anyone who is unenrolled, and
-- "has no marks" would then give the outcome away in training.
WITH {{ site.cohorts() }}, {{ site.work() }},
handed_in AS (
  SELECT s.assignment, COALESCE(m.userid, s.userid) AS userid, s.attemptnumber, MIN(s.timemodified) AS submitted
  FROM {{ site.prefix }}assign_submission s
  LEFT JOIN {{ site.prefix }}groups_members m ON s.userid = 0 AND m.groupid = s.groupid
  WHERE s.status = 'submitted'
  GROUP BY s.assignment, COALESCE(m.userid, s.userid), s.attemptnumber
),
marks AS (
  SELECT assignment, userid, attemptnumber, grade, timemodified AS marked
  FROM {{ site.prefix }}assign_grades
  WHERE grade >= 0
),
attempts AS (
  SELECT 'assign' AS kind, h.assignment AS instance, h.userid, h.submitted, g.grade, g.marked
  FROM handed_in h
  LEFT JOIN marks g ON g.assignment = h.assignment AND g.userid = h.userid AND g.attemptnumber = h.attemptnumber
  UNION ALL
  -- Work on paper has a mark and no submission. A 0 with none is for work that never came.
  SELECT 'assign', g.assignment, g.userid, NULL, g.grade, g.marked
  FROM marks g
  LEFT JOIN handed_in h ON g.assignment = h.assignment AND g.userid = h.userid AND g.attemptnumber = h.attemptnumber
  WHERE h.userid IS NULL AND g.grade > 0
  UNION ALL
  SELECT 'quiz', t.quiz, t.userid, t.timefinish, t.sumgrades * q.grade / NULLIF(q.sumgrades, 0),
         CASE WHEN t.sumgrades IS NOT NULL THEN t.timemodified END
  FROM {{ site.prefix }}quiz_attempts t
  JOIN {{ site.prefix }}quiz q ON q.id = t.quiz
  WHERE t.preview = 0 AND t.state IN ('finished', 'submitted')
)
SELECT w.id_assessment, p.id_student,
       {{ site.moment("a.submitted") }} AS date_submitted, {{ site.moment("a.marked") }} AS date_marked,
       CASE WHEN w.max_score IS NOT NULL THEN a.grade - w.grademin END AS score
FROM attempts a
JOIN work w ON w.kind = a.kind AND w.instance = a.instance
JOIN people p ON p.userid = a.userid
