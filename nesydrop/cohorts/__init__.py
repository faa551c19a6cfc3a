"""From a cohort's tables to what was known on one day: snapshot, features, atoms and graph."""

__all__ = [
    "activity",
    "atoms",
    "edits",
    "examples",
    "features",
    "graph",
    "labels",
    "measures",
    "rowwise",
    "short_range",
    "snapshot",
]
