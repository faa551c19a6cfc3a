{% import "site.sql" as site %}
{# Those whose titles are exported. Add your site's other plugins. #}
{% set titled = ["assign", "book", "folder", "forum", "glossary", "lesson", "page", "quiz", "resource", "url", "wiki"] %}
WITH {{ site.cohorts() }},
titles AS (
  {% for kind in titled %}
  SELECT '{{ kind }}' AS kind, id, name FROM {{ site.prefix }}{{ kind }} {{ "" if loop.last else "UNION ALL" }}
  {% endfor %}
)
SELECT k.code_module, k.code_presentation, cm.id AS id_site, m.name AS activity_type,
       CASE WHEN cm.visible = 1 THEN t.name END AS title,
       {{ site.link("'/mod/', m.name, '/view.php?id=', cm.id") }} AS url
FROM cohorts k
JOIN {{ site.prefix }}course_modules cm ON cm.course = k.course
JOIN {{ site.prefix }}modules m ON m.id = cm.module
LEFT JOIN titles t ON t.kind = m.name AND t.id = cm.instance
UNION ALL
SELECT code_module, code_presentation, 0, 'course', 'Course page', {{ site.link("'/course/view.php?id=', course") }}
FROM cohorts
