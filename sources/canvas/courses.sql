{% import "site.sql" as site %}
WITH {{ site.cohorts() }}
SELECT code_module, code_presentation, start_at AS start_date, {{ site.deadline("end_at") }} AS end_date
FROM cohorts
