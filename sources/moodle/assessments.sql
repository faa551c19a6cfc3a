{% import "site.sql" as site %}
WITH {{ site.cohorts() }}, {{ site.work() }}
SELECT code_module, code_presentation, id_assessment, name AS title, max_score,
       CASE WHEN CONCAT(' ', LOWER(name), ' ') LIKE '% exam %' THEN 'Exam'
            WHEN kind = 'quiz' THEN 'CMA' ELSE 'TMA' END AS assessment_type,
       {{ site.deadline("duedate") }} AS date, {{ site.deadline("cutoffdate") }} AS cutoff,
       100 * aggregationcoef2 AS weight,
       -- Nobody misses work that is offline, hidden, or restricted by more than a date.
       CASE WHEN nosubmissions = 1 OR visible = 0 OR REPLACE(availability, '"type":"date"', '') LIKE '%"type"%'
            THEN 1 ELSE 0 END AS optional,
       {{ site.link("'/mod/', kind, '/view.php?id=', cmid") }} AS url
FROM work
