"""The pages that tutors and module teams read."""

__all__ = ["cards", "index", "report"]
