{% import "site.sql" as site %}
WITH {{ site.cohorts() }}
SELECT code_module, code_presentation,
       {{ site.moment("startdate") }} AS start_date, {{ site.deadline("enddate") }} AS end_date
FROM cohorts
