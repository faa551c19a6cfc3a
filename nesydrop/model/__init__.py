"""The three tiers (graph encoder, atom predictors, rules), their training and their saved form."""

__all__ = [
    "device",
    "frozen_cohort",
    "network",
    "preset",
    "recovery",
    "scoring",
    "serialization",
    "starter",
    "training",
]
