"""CSV exports and HTML pages."""

__all__ = [
    "backtest",
    "cohort_data",
    "cohort_files",
    "csv_files",
    "disclosure",
    "exports",
    "impact",
    "models",
    "pages",
    "redaction",
    "tutors",
    "validation",
]
