{% import "site.sql" as site %}
WITH {{ site.cohorts() }}, {{ site.enrolments() }}
SELECT code_module, code_presentation, id_student,
       {{ site.moment("joined") }} AS date_registration, {{ site.moment("ended") }} AS date_unregistration
FROM enrolments
