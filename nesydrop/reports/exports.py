"""The columns of scores.csv and interventions.csv. The files and their schema both come from here."""

from dataclasses import dataclass
from typing import Any, Literal

from nesydrop.interventions.terms import Basis, Intervention, Severity, Status, Term
from nesydrop.model.preset import Preset

SCHEMA_VERSION = 1
SCORES = "scores.csv"
INTERVENTIONS = "interventions.csv"
REPORT = "report.html"
SCHEMA = "schema.json"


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
KEY = (
    ExportColumn("code_module", "string", "The module."),
    ExportColumn("code_presentation", "string", "The presentation."),
    ExportColumn("id_student", "string", "The student."),
    ExportColumn("as_of", "date", "The last day whose data was used."),
)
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
    ExportColumn("priority", "integer", "1 comes first in its cohort: by severity, then risk."),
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
    ExportColumn("message", "string", "A draft to send to the student, for a re-engagement."),
    *_VERSIONS,
)


def score_columns(preset: Preset) -> tuple[ExportColumn, ...]:
    atoms = preset.recipe.atoms
    return (
        *_LEADING,
        ExportColumn("at_risk", "boolean", "Whether the risk is 0.5 or more."),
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
    )
# fmt: on


def data_package(preset: Preset) -> dict[str, Any]:
    """Both files, described as a Frictionless Data Package."""
    key = [column.name for column in KEY]
    resources = [
        {
            "name": path.removesuffix(".csv"),
            "path": path,
            "profile": "tabular-data-resource",
            "encoding": "utf-8",
            "schema": {"fields": [column.field() for column in columns], "primaryKey": key},
        }
        for path, columns in ((SCORES, score_columns(preset)), (INTERVENTIONS, INTERVENTION_COLUMNS))
    ]
    return {"profile": "tabular-data-package", "schema_version": SCHEMA_VERSION, "resources": resources}
