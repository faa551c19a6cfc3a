{% import "site.sql" as site %}
-- A resource is known by its path within the course.
WITH {{ site.cohorts() }},
resources AS (
  SELECT context_id AS course, CONCAT('assignments/', id) AS path, 'assignment' AS kind, title
  FROM canvas.assignments WHERE workflow_state = 'published'
  UNION ALL
  SELECT context_id, CONCAT('quizzes/', id), 'quiz', title
  FROM canvas.quizzes WHERE workflow_state = 'available'
  UNION ALL
  SELECT context_id, CONCAT('discussion_topics/', id), 'discussion', title
  FROM canvas.discussion_topics WHERE context_type = 'Course' AND workflow_state IN ('active', 'locked')
  UNION ALL
  SELECT context_id, CONCAT('pages/', url), 'page', title
  FROM canvas.wiki_pages WHERE context_type = 'Course' AND workflow_state = 'active'
  UNION ALL
  SELECT context_id, CONCAT('files/', id), 'file', display_name
  FROM canvas.attachments WHERE context_type = 'Course' AND file_state = 'available'
  UNION ALL
  SELECT course, 'modules', 'course', 'Course page' FROM cohorts
)
SELECT k.code_module, k.code_presentation, r.path AS id_site, r.kind AS activity_type, r.title,
       {{ site.link("k.course, '/', r.path") }} AS url
FROM resources r
JOIN cohorts k ON k.course = r.course
