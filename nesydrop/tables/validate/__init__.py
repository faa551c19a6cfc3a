"""The checks on a drop, and the verdict that they add up to."""

__all__ = ["changes", "coursework", "findings", "ledger", "plausibility", "suites", "validation"]
