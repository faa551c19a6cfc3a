"""Where drops come from."""

__all__ = ["database", "history", "oulad"]
