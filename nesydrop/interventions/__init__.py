"""What staff should do: routing, the five interventions and the caseload."""
