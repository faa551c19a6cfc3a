{% import "site.sql" as site %}
WITH {{ site.cohorts() }}, {{ site.work() }},
counted AS (
  SELECT w.id, w.course, w.assignment_group_id, COALESCE(g.group_weight, 0) AS group_weight,
         CASE WHEN w.omit_from_final_grade THEN 0 ELSE COALESCE(w.points, 0) END AS points
  FROM work w
  LEFT JOIN canvas.assignment_groups g ON g.id = w.assignment_group_id
),
weights AS (
  SELECT id, CASE WHEN MAX(group_weight) OVER (PARTITION BY course) > 0
                  THEN group_weight * points / NULLIF(SUM(points) OVER (PARTITION BY assignment_group_id), 0)
                  ELSE 100 * points / NULLIF(SUM(points) OVER (PARTITION BY course), 0) END AS weight
  FROM counted
)
SELECT w.code_module, w.code_presentation, w.id AS id_assessment, w.title, w.points AS max_score, weights.weight,
       CASE WHEN w.title ~* '\yexam\y' THEN 'Exam'
            WHEN w.kinds LIKE '%online_quiz%' THEN 'CMA'
            WHEN w.id IN (SELECT assignment_id FROM canvas.submissions WHERE grader_id < 0) THEN 'CMA'
            ELSE 'TMA' END AS assessment_type,
       {{ site.deadline("w.due_at") }} AS date, {{ site.deadline("w.lock_at") }} AS cutoff,
       -- Nobody misses work that does not count, or is not handed in online.
       w.omit_from_final_grade IS TRUE OR w.kinds ~ 'none|on_paper|not_graded' AS optional,
       {{ site.link("w.course, '/assignments/', w.id") }} AS url
FROM work w
JOIN weights ON weights.id = w.id
