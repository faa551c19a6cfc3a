"""The seven OULAD tables: their schema, reading, validation, download and simulation."""

__all__ = [
    "campus",
    "course",
    "dataset",
    "deadlines",
    "feeds",
    "people",
    "read",
    "schema",
    "simulation",
    "sources",
    "validate",
]
