"""The paper's experiments."""

__all__ = ["data", "design", "runner"]
