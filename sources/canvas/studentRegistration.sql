{% import "site.sql" as site %}
-- A change of section gives two enrolments that touch, which the export joins into one spell.
WITH {{ site.cohorts() }}, {{ site.enrolments() }}
SELECT code_module, code_presentation, id_student, joined AS date_registration, ended AS date_unregistration
FROM enrolments
