"""The columns of the published CSV files. The files and their schemas both come from here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from nesydrop.interventions.terms import Basis, Intervention, Outcome, Queue, Severity, Status, Term
from nesydrop.model.preset import Preset

SCHEMA_VERSION = 1
SCORES = "scores.csv"
INTERVENTIONS = "interventions.csv"
CASES = "cases.csv"
CONTACTS = "contacts.csv"
REPORT = "report.html"
PACKAGE = "datapackage.json"


@dataclass(frozen=True)
class ExportColumn:
    name: str
    kind: Literal["string", "date", "integer", "number", "boolean"]
    description: str
    terms: type[Term] | None = None
    decimals: int | None = None
    """A number is otherwise written with every digit, which `logit(risk)` needs near 0 and 1."""

    def field(self) -> dict[str, Any]:
        """As Frictionless's Table Schema writes it."""
        allowed = {"constraints": {"enum": [term.value for term in self.terms]}} if self.terms else {}
        return {"name": self.name, "type": self.kind, "description": self.description, **allowed}


# fmt: off
_ENROLMENT = (
    ExportColumn("code_module", "string", "The module."),
    ExportColumn("code_presentation", "string", "The presentation."),
    ExportColumn("id_student", "string", "The student."),
)
KEY = (*_ENROLMENT, ExportColumn("as_of", "date", "The last day whose data was used."))
_QUEUE = ExportColumn("queue", "string", "Who gets in touch: a tutor, or the check-in message.", Queue)
_TUTOR = ExportColumn("tutor", "string", "The student's tutor in the roster, if any.")
_LEADING = (
    *KEY,
    ExportColumn("day", "integer", "That day, counted from the start of the presentation."),
    ExportColumn("risk", "number", "The probability of failing or withdrawing."),
)
_VERSIONS = (
    ExportColumn("model_version", "string", "The registered model that gave the scores."),
    ExportColumn("data_version", "string", "The data version that was scored."),
)
INTERVENTION_COLUMNS = (
    *_LEADING,
    ExportColumn("priority", "integer", "1 comes first in its cohort, the tutors' queue before check-ins."),
    ExportColumn("intervention", "string", "The kind of help.", Intervention),
    ExportColumn("severity", "string", "How urgent it is.", Severity),
    ExportColumn("basis", "string", "Whether facts or the forecast chose the intervention.", Basis),
    ExportColumn("status", "string", "Where the student stands in the caseload.", Status),
    ExportColumn("reason", "string", "Why the student is at risk, with their own figures."),
    ExportColumn("action", "string", "What staff should do."),
    ExportColumn("plan", "string", "What the student could do in the coming days."),
    ExportColumn("risk_after_plan", "number", "The model's what-if: the risk at the end of the plan."),
    ExportColumn("risk_carrying_on", "number", "The risk on the same day if the student carries on as now."),
    ExportColumn("raised", "boolean", "Whether staff are asked to act tonight."),
    ExportColumn("status_note", "string", "The earlier raise or contact behind the status, if any."),
    ExportColumn("message", "string", "A draft to send to the student."),
    *_VERSIONS,
    _QUEUE,
    ExportColumn("case_id", "string", "The student's open case in this cohort, if any."),
    ExportColumn("opened_on", "date", "The night on which that case opened."),
    ExportColumn("open", "boolean", "Whether a case is waiting for staff."),
    _TUTOR,
)
CASE_COLUMNS = (
    ExportColumn("case_id", "string", "The case."),
    *_ENROLMENT,
    _TUTOR,
    _QUEUE,
    ExportColumn("opened_on", "date", "The night on which it opened."),
    ExportColumn("raised_on", "date", "The night on which it took a tutor's place. A check-in takes none."),
    ExportColumn("severity", "string", "How urgent it was when it opened.", Severity),
    ExportColumn("intervention", "string", "The kind of help, when it opened.", Intervention),
    ExportColumn("risk", "number", "The risk when it opened."),
    ExportColumn("answered_on", "date", "The date of the first record by staff."),
    ExportColumn("closed_on", "date", "The date on which it ended."),
    ExportColumn("outcome", "string", "How it ended. Blank while it is open."),
)
CONTACT_COLUMNS = (
    *_ENROLMENT,
    ExportColumn("date", "date", "The day of the contact."),
    ExportColumn("outcome", "string", "What staff recorded.", Outcome),
    ExportColumn("staff", "string", "Who recorded it."),
    ExportColumn("note", "string", "Their note."),
    ExportColumn("record_id", "string", "The record, where a page made it."),
    ExportColumn("recorded_at", "string", "When it was recorded on a page."),
    ExportColumn("undoes", "string", "The record that an undo cancels."),
    ExportColumn("received_at", "string", "When it reached the store, in UTC."),
)
SHARED_FILES = {INTERVENTIONS: INTERVENTION_COLUMNS, CASES: CASE_COLUMNS, CONTACTS: CONTACT_COLUMNS}
"""Those that hold all cohorts, at a fixed address."""
PRIMARY_KEYS = {SCORES: KEY, INTERVENTIONS: KEY, CASES: CASE_COLUMNS[:1]}
ORDER_COLUMNS = (
    ExportColumn("priority_score", "number", "The order of the tutors' queue, highest first. Else blank."),
    ExportColumn("still_there", "number", "The probability of still studying in 14 days.", decimals=7),
    ExportColumn("misses_next", "number", "The probability of missing the next assignment.", decimals=7),
)


def score_columns(preset: Preset) -> tuple[ExportColumn, ...]:
    atoms = preset.recipe.atoms
    return (
        *_LEADING,
        ExportColumn("at_risk", "boolean", f"Whether the risk is {preset.at_risk} or more."),
        ExportColumn("bias", "number", "With the rule columns, it adds up to logit(risk).", decimals=7),
        *(ExportColumn(f"rule_{rule.name}", "number",
                       f"What {' and '.join(rule.body)} adds to the logit.", decimals=7)
          for rule in preset.rules),
        *(ExportColumn(f"observed_{atom.name}", "boolean", f"{atom.label}: whether it holds on the day.")
          for atom in atoms),
        *(ExportColumn(f"forecast_{atom.name}", "number",
                       f"{atom.label}: its probability at the end of the course.", decimals=7)
          for atom in atoms),
        *_VERSIONS,
        ExportColumn("opted_out", "boolean", "Whether the student must be kept out of lists for tutors."),
        *ORDER_COLUMNS,
    )
# fmt: on


def data_package(files: Mapping[str, Sequence[ExportColumn]], also: bytes | None = None) -> bytes:
    """A Frictionless Data Package of these files, and of those in the package `also`."""
    resources = [
        {
            "name": path.removesuffix(".csv"),
            "path": path,
            "profile": "tabular-data-resource",
            "encoding": "utf-8",
            "schema": {"fields": [column.field() for column in columns]}
            | (
                {"primaryKey": [column.name for column in PRIMARY_KEYS[path]]} if path in PRIMARY_KEYS else {}
            ),
        }
        for path, columns in files.items()
    ]
    resources += json.loads(also)["resources"] if also else []
    package = {"profile": "tabular-data-package", "schema_version": SCHEMA_VERSION, "resources": resources}
    return json.dumps(package).encode()
