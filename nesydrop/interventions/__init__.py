"""What staff should do: routing, the five interventions and the caseload."""

__all__ = [
    "actions",
    "capacity",
    "caseload",
    "cases",
    "contacts",
    "contacts_file",
    "priority",
    "routing",
    "terms",
]
