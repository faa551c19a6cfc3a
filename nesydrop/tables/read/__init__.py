"""The one reader: from a drop's files to tables in the clean schema."""
