"""The one reader: from a drop's files to tables in the clean schema."""

__all__ = ["drop", "enrolments", "files", "table_file", "values"]
